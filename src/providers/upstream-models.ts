import type { ProviderConfig } from "../config/schema.ts";
import { FailureError, type FailureKind } from "../conversation/failure.ts";
import { asFields, asList, asNumber, asString, type Fields, parseJson } from "../wire/unknown.ts";
import { type Credential, keyCredential } from "./credentials.ts";
import { suitsAgents } from "./facts/agent-models.ts";
import { requestHeaders } from "./request-headers.ts";
import type { ModelFacts } from "./target.ts";
import { joinUrl, readText, type Transport } from "./transport.ts";
import { vendorOf } from "./vendors.ts";

const LIST_BYTES = 16 * 1024 * 1024;
const TIMEOUTS = { connectMs: 10_000, idleMs: 10_000 };
const KINDS: Readonly<Record<number, FailureKind>> = { 401: "unauthenticated", 403: "forbidden", 404: "not_found" };

export interface UpstreamModel extends ModelFacts {
  readonly displayName?: string;
  readonly forAgents?: boolean;
  /** The backend's own entry for Codex's catalogue. */
  readonly codexEntry?: Fields;
}

/** Asks a provider for its models, with a key or a whole credential. Rejects with a `FailureError`. */
export async function listUpstreamModels(
  transport: Transport,
  provider: ProviderConfig,
  auth: string | Credential | undefined,
  signal: AbortSignal,
): Promise<UpstreamModel[]> {
  const vendor = vendorOf(provider);
  const credential = typeof auth === "string" ? keyCredential(vendor, auth) : (auth ?? { headers: {} });
  const party = `provider "${provider.name}"`;
  if (vendor.modelsPath === undefined) {
    throw new FailureError({ kind: "not_found", message: `There is no list of the models of ${party}.` });
  }
  const { status, body } = await transport.request({
    party,
    method: "GET",
    url: joinUrl(provider.baseUrl, vendor.modelsPath),
    headers: requestHeaders({ provider, vendor, credential, forwarded: false }),
    timeouts: TIMEOUTS,
    signal,
  });
  const list = asFields(parseJson(await readText(body, status === 200 ? LIST_BYTES : 1)));
  if (status !== 200) {
    const message = `Asked for its models, ${party} answered ${status}.`;
    throw new FailureError({ kind: KINDS[status] ?? "provider_error", message });
  }
  if (list === undefined) {
    throw new FailureError({ kind: "malformed_reply", message: `The model list of ${party} is not JSON.` });
  }
  const entries = asList(list.data ?? list.models).map((entry) => asFields(entry) ?? {});
  // The first may become an agent's default, and OpenAI lists its models in no order.
  const age = ({ created }: Fields) => -(asNumber(created) ?? 0);
  return entries.sort((a, b) => age(a) - age(b)).flatMap((entry) => readEntry(entry) ?? []);
}

function readEntry(entry: Fields): UpstreamModel | undefined {
  const id = asString(entry.id ?? entry.slug ?? entry.name)?.replace(/^models\//, "");
  const methods = entry.supportedGenerationMethods;
  if (!id || (methods !== undefined && !asList(methods).includes("generateContent"))) return undefined;
  const window =
    entry.context_window ??
    entry.context_length ??
    entry.max_model_len ??
    asFields(entry.meta)?.n_ctx ??
    entry.max_context_length ??
    entry.max_input_tokens ??
    entry.inputTokenLimit;
  const reads = entry.input_modalities ?? asFields(entry.architecture)?.input_modalities;
  return {
    id,
    forAgents: suitsAgents(id, entry),
    images: reads === undefined ? undefined : asList(reads).includes("image"),
    displayName: asString(entry.display_name ?? entry.displayName),
    contextWindow: asNumber(window) || undefined,
    maxOutputTokens: asNumber(entry.max_tokens ?? entry.outputTokenLimit) || undefined,
    codexEntry: entry.slug === undefined ? undefined : entry,
  };
}
