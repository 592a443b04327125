import type { EncodedRequest, UpstreamCodec } from "../../protocols/codec.ts";
import type { Headers } from "../../wire/headers.ts";
import type { UpstreamReply } from "../target.ts";

/** A request with all its headers but the signature, which has to come last. */
export interface Outgoing extends Pick<EncodedRequest, "path" | "body"> {
  readonly headers: Headers;
}

/**
 * How a cloud carries a vendor's protocol. All that is above `send` sees the plain protocol, repairs and the ledger
 * included: the carrier rewrites a request just before it is signed, and a reply as it arrives.
 */
export interface Carrier {
  /** In place of the provider's. */
  readonly baseUrl?: string;
  /** The service that a SigV4 signature names. */
  readonly service?: string;
  /** A codec that leaves out what the cloud refuses, and reads the cloud's errors. */
  fit?(codec: UpstreamCodec): UpstreamCodec;
  wrap?(request: Outgoing): Outgoing;
  unwrap?(reply: UpstreamReply): UpstreamReply;
}

/** A model's name comes from the client, and must stay one segment of the path. Both clouds' SDKs leave `:` and `@`. */
export function pathSegment(model: string): string {
  const escaped = encodeURIComponent(model.toWellFormed()).replaceAll("%3A", ":").replaceAll("%40", "@");
  // A URL parser would read these as steps through the path, however they are escaped.
  return /^\.\.?$/.test(escaped) ? `_${escaped}` : escaped;
}
