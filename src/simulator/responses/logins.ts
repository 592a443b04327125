import type { IncomingHttpHeaders } from "node:http";
import { opaque } from "../issuer.ts";
import { type Json, object, parsed, string } from "../json.ts";
import { openaiError } from "../openai-errors.ts";
import { type Answer, bearer, type Context } from "../protocol.ts";

export interface Login {
  id_token: string;
  access_token: string;
  refresh_token: string;
  account_id: string;
}

export const tokenPath = "/oauth/token";
const authClaim = "https://api.openai.com/auth";
const accessSeconds = 3600;

/** The account and expiry inside a ChatGPT access token. Signatures are not checked, so tests may make their own. */
export function readToken(token: string): { account: string; expired: boolean } {
  const claims = object(parsed(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()));
  return {
    account: string(object(claims[authClaim]).chatgpt_account_id),
    expired: typeof claims.exp === "number" && claims.exp * 1000 <= Date.now(),
  };
}

/** ChatGPT's OAuth server: each refresh token works once, and is answered with its successor. */
export class Logins {
  readonly #context: Context;
  readonly #refreshTokens = new Map<string, { account: string; spent: boolean }>();

  constructor(context: Context) {
    this.#context = context;
  }

  create(account: string, lifetimeSeconds = accessSeconds): Login {
    const claims = {
      exp: Math.floor(Date.now() / 1000) + lifetimeSeconds,
      email: `${account}@example.com`,
      [authClaim]: { chatgpt_account_id: account, chatgpt_plan_type: "plus" },
    };
    const encode = (part: Json) => Buffer.from(JSON.stringify(part)).toString("base64url");
    const token = () => `${encode({ alg: "RS256", typ: "JWT" })}.${encode(claims)}.${opaque("base64url")}`;
    const refresh_token = `rt_${opaque("base64url")}`;
    this.#refreshTokens.set(refresh_token, { account, spent: false });
    return { id_token: token(), access_token: token(), refresh_token, account_id: account };
  }

  hasExpired(headers: IncomingHttpHeaders): boolean {
    return readToken(bearer(headers)).expired;
  }

  async refresh(body: Json): Promise<Answer> {
    const { tally, options } = this.#context;
    if (body.grant_type !== "refresh_token" || !body.client_id) {
      return openaiError(400, "A refresh needs grant_type and client_id.", { code: "invalid_request" });
    }
    const grant = this.#refreshTokens.get(string(body.refresh_token));
    if (!grant) return openaiError(401, "Your refresh token is not valid.", { code: "refresh_token_invalidated" });
    if (grant.spent) {
      tally.counts.refreshReuses++;
      return openaiError(401, "Your refresh token has already been used.", { code: "refresh_token_reused" });
    }
    grant.spent = true;
    tally.counts.refreshes++;
    await options.onRefresh?.(grant.account);
    const { account_id: _, ...tokens } = this.create(grant.account);
    return { status: 200, body: { ...tokens, token_type: "Bearer", expires_in: accessSeconds } };
  }
}
