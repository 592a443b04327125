import type { ProviderConfig } from "../config/schema.ts";
import { failureOf } from "../conversation/failure.ts";
import { asFields, asString, parseJson } from "../wire/unknown.ts";
import { readText, type Transport } from "./transport.ts";

/** Codex's public client: a refresh token works only for the client that it was issued to. */
const CLIENT_ID = "app_EMoamEEZ73f0CkXaXp7hrann";
const REPLY_BYTES = 64 * 1024;
export const REFRESH_TIMEOUT_MS = 20_000;

export interface Tokens {
  readonly accessToken: string;
  readonly refreshToken: string;
}

export type RefreshResult =
  | { readonly outcome: "refreshed"; readonly tokens: Tokens }
  | { readonly outcome: "refused" }
  /** `unknown`: the token may have been spent, and its successor lost on the way. */
  | { readonly outcome: "unspent" | "unknown"; readonly cause: string };

export async function spendRefreshToken(
  transport: Transport,
  provider: ProviderConfig,
  refreshToken: string,
): Promise<RefreshResult> {
  try {
    const { status, body } = await transport.request({
      party: "the token server",
      method: "POST",
      url: provider.tokenUrl,
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ client_id: CLIENT_ID, grant_type: "refresh_token", refresh_token: refreshToken }),
      timeouts: { connectMs: REFRESH_TIMEOUT_MS / 2, idleMs: REFRESH_TIMEOUT_MS },
      signal: AbortSignal.timeout(REFRESH_TIMEOUT_MS),
    });
    const reply = asFields(parseJson(await readText(body, REPLY_BYTES)));
    const accessToken = asString(reply?.access_token);
    if (status === 200 && accessToken) {
      const tokens = { accessToken, refreshToken: asString(reply?.refresh_token) || refreshToken };
      return { outcome: "refreshed", tokens };
    }
    // A 400 or 401 that is not JSON comes from something in between, and says nothing of the token.
    if ((status === 400 || status === 401) && reply) return { outcome: "refused" };
    return { outcome: status === 200 ? "unknown" : "unspent", cause: `The token server answered ${status}.` };
  } catch (error) {
    const { kind, message } = failureOf(error);
    return { outcome: kind === "unreachable" ? "unspent" : "unknown", cause: message };
  }
}
