import type { Preset, ProviderType } from "../config/presets.ts";
import type { Issuer } from "../conversation/issuer.ts";
import type { ClientProtocol } from "../conversation/items.ts";
import type { Effort } from "../conversation/request.ts";
import type { EncodedRequest, UpstreamCodec } from "../protocols/codec.ts";
import type { Mend } from "../protocols/mends/mend.ts";
import type { Headers } from "../wire/headers.ts";
import type { Recording } from "./recording.ts";
import type { Redact } from "./redaction.ts";

/** One model of one provider, reached through one account. */
export interface Target {
  readonly issuer: Issuer;
  /** The ChatGPT Codex backend itself, as opposed to something compatible with it. */
  readonly native: boolean;
  readonly codec: UpstreamCodec;
  /** From the quirk table. `Mending` decides which of them a request gets. */
  readonly mends: readonly Mend[];
  readonly contextWindow: number | undefined;
  /**
   * Resolves once the provider has accepted the request. Anything else is thrown as a `FailureError`, also by the body,
   * with no credential in it.
   */
  send(request: EncodedRequest, context: SendContext): Promise<UpstreamReply>;
}

export interface SendContext {
  /** Absent if no client is asking. */
  readonly clientProtocol?: ClientProtocol;
  /** Those that belong to the protocol pass through, if the target speaks the client's. */
  readonly clientHeaders: Headers;
  readonly thread: string;
  /** Unique to the turn, and the same for all its attempts. */
  readonly turn: string;
  readonly signal: AbortSignal;
  /** Gets the request and the reply, if the turn is being captured. */
  readonly recording?: Recording;
}

export interface UpstreamReply {
  readonly headers: Headers;
  /**
   * Decompressed. Leaving the iteration early releases the connection. `isSpent` is true if the chunk that has just been
   * taken is known to be the last.
   */
  readonly body: AsyncIterable<Buffer> & { readonly isSpent?: boolean };
  /** Takes the request's credentials out of what the body says, should that turn out to be an error. */
  readonly redact?: Redact;
}

/** What is known of a model whatever its protocol: from the catalogue, under the user's overrides. */
export interface ModelFacts {
  /** As the provider knows it. */
  readonly id: string;
  readonly contextWindow?: number;
  readonly maxOutputTokens?: number;
  /** Where this is unknown, the quirks of the provider and model decide. */
  readonly images?: boolean;
  /** `images`, if the user has set it. */
  readonly configuredImages?: boolean;
  readonly reasoning?: boolean;
  /** The efforts that it takes, lowest first. Empty if it does not reason, and absent if they are not known. */
  readonly efforts?: readonly Effort[];
  /** The older model that these facts and the price are taken from, if this one is newer than our data. */
  readonly inheritedFrom?: string;
}

export type { Preset, ProviderType };

/** All that the choice of quirks may depend on. */
export interface QuirkQuery {
  readonly type: ProviderType;
  readonly preset?: Preset;
  readonly native: boolean;
  /** Whether the base URL is the vendor's own. */
  readonly official: boolean;
  readonly model: ModelFacts;
}
