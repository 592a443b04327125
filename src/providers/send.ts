import { holdSecrets } from "../config/held-secrets.ts";
import type { Config, ProviderConfig } from "../config/schema.ts";
import { type Failure, FailureError } from "../conversation/failure.ts";
import type { Issuer } from "../conversation/issuer.ts";
import type { Protocol } from "../conversation/items.ts";
import type { EncodedRequest, UpstreamCodec } from "../protocols/codec.ts";
import { applyNativeRules } from "../protocols/responses/native.ts";
import { writeBody } from "../wire/body-write.ts";
import { header } from "../wire/headers.ts";
import { type WritableObject, writeJson } from "../wire/json-write.ts";
import type { Carrier, Outgoing } from "./clouds/carrier.ts";
import { type Account, type Credential, forwardedCredential, keyCredential } from "./credentials.ts";
import type { KeySources } from "./key-sources/key-sources.ts";
import type { Logins } from "./logins.ts";
import { type Redact, redactorFor } from "./redaction.ts";
import { requestHeaders } from "./request-headers.ts";
import type { SendContext, UpstreamReply } from "./target.ts";
import { type HttpReply, joinUrl, readText, type Transport } from "./transport.ts";
import type { Vendor } from "./vendors.ts";

const ERROR_BYTES = 64 * 1024;
const ERROR_BODY_MS = 5_000;

/** Edits an upstream body in place, or returns the one to send. It may be async. */
export type OnPayload = (
  payload: Record<string, unknown>,
  target: { readonly provider: string; readonly model: string; readonly protocol: Protocol },
) => unknown;

/** What outlives a change of config. */
export interface Connections {
  readonly transport: Transport;
  readonly logins: Logins;
  readonly keySources: KeySources;
  readonly onPayload?: OnPayload;
}

interface Endpoint extends Connections {
  readonly provider: ProviderConfig;
  readonly vendor: Vendor;
  readonly account: Account;
  readonly issuer: Issuer;
  readonly codec: UpstreamCodec;
  readonly carrier: Carrier;
  readonly timeouts: Config["timeouts"];
}

export async function send(endpoint: Endpoint, encoded: EncodedRequest, context: SendContext): Promise<UpstreamReply> {
  const { provider, account, carrier, onPayload } = endpoint;
  const credential = await credentialFor(endpoint, context);
  let request = onPayload ? { ...encoded, body: await editPayload(onPayload, encoded, endpoint.issuer) } : encoded;
  if (provider.native) request = applyNativeRules(request, { turnScoped: provider.turnScoped, turn: context.turn });

  const plain = withHeaders(request, endpoint, credential, context);
  const { path, headers, body: members } = carrier.wrap?.(plain) ?? plain;
  const url = joinUrl(carrier.baseUrl ?? provider.baseUrl, path);
  const body = writeBody(members);
  const signed = credential.sign
    ? { ...headers, ...(await credential.sign({ url, body, service: carrier.service })) }
    : headers;
  if (account.kind === "minted") holdSecrets(credential.secret);
  const redact = redactorFor(url, signed);
  const { recording, signal } = context;
  if (recording) recording.request = { url, headers: signed, body: members, redact };

  const party = `provider "${provider.name}"`;
  const { transport, timeouts } = endpoint;
  const reply = await transport.request({ party, method: "POST", url, headers: signed, body, timeouts, signal });
  if (recording) recording.reply = { status: reply.status, headers: reply.headers };
  const recorded = (body: UpstreamReply["body"]) => recording?.through(body) ?? body;
  if (reply.status >= 200 && reply.status < 300) {
    const unwrapped = carrier.unwrap?.(reply) ?? reply;
    return { headers: unwrapped.headers, body: recorded(unwrapped.body), redact };
  }

  if (reply.status === 401 && account.kind === "login" && credential.secret) endpoint.logins.refused(credential.secret);
  const failure = await refusalOf(endpoint, { ...reply, body: recorded(reply.body) }, redact);
  if (failure.kind === "unauthenticated" && account.kind === "minted") {
    endpoint.keySources.refused(provider, account.source, credential);
  }
  throw new FailureError(failure);
}

function withHeaders(
  request: EncodedRequest,
  endpoint: Endpoint,
  credential: Credential,
  context: SendContext,
): Outgoing {
  const { provider, vendor } = endpoint;
  const client = context.clientProtocol === vendor.protocol ? context.clientHeaders : undefined;
  const forwarded = endpoint.account.kind === "forwarded";
  const headers = requestHeaders({ provider, vendor, credential, forwarded, client, codec: request.headers });
  headers["content-type"] = "application/json";
  headers.accept ??= request.unary ? "application/json" : "text/event-stream";
  if (vendor.threadHeader) headers[vendor.threadHeader] ??= encodeURIComponent(context.thread.toWellFormed());
  return { path: request.path, headers, body: request.body };
}

function credentialFor(endpoint: Endpoint, context: SendContext): Credential | Promise<Credential> {
  const { account } = endpoint;
  switch (account.kind) {
    case "none":
      return { headers: {} };
    case "key":
      return keyCredential(endpoint.vendor, account.key);
    case "forwarded":
      return forwardedCredential(context.clientHeaders);
    case "login":
      return endpoint.logins.credential(endpoint.provider, account.id, context.signal);
    case "minted":
      return endpoint.keySources.credential(endpoint.provider, account.source, context.signal);
  }
}

/** The hook gets a copy, so that its edits reach neither the thread's memoized items nor the next attempt. */
async function editPayload(onPayload: OnPayload, request: EncodedRequest, issuer: Issuer): Promise<WritableObject> {
  const { provider, model, protocol } = issuer;
  const payload = JSON.parse(writeJson(request.body).toString());
  try {
    const returned = await onPayload(payload, { provider, model, protocol });
    const isBody = typeof returned === "object" && returned !== null && !Array.isArray(returned);
    return JSON.parse(JSON.stringify(isBody ? returned : payload));
  } catch (cause) {
    throw new FailureError({ kind: "internal", message: "The gateway's onPayload hook failed." }, { cause });
  }
}

async function refusalOf({ provider, codec }: Endpoint, reply: HttpReply, redact: Redact): Promise<Failure> {
  // The status is the answer. A body that breaks off or never ends must not hold up the failover.
  const timer = setTimeout(reply.cancel, ERROR_BODY_MS);
  const body = await readText(reply.body, ERROR_BYTES).catch(() => "");
  clearTimeout(timer);
  if (reply.status < 400) {
    const location = header(reply.headers, "location")?.split("?")[0] ?? "elsewhere";
    const message = `Provider "${provider.name}" redirects to ${redact(location)}. Correct its baseUrl.`;
    return { kind: "provider_error", message };
  }
  return codec.classify(reply.status, reply.headers, redact(body));
}
