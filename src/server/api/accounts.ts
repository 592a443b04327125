import { Hono } from "hono";
import { z } from "zod";
import type { Config } from "../../config/schema.ts";
import { invalidRequest } from "../../conversation/failure.ts";
import { readClaims } from "../../providers/credentials.ts";
import type { AccountStatus } from "../../routing/status.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson } from "./input.ts";
import { noSuch } from "./providers.ts";

export interface AccountView extends AccountStatus {
  readonly provider: string;
}

const visible = z.string().regex(/^[\x21-\x7e]+$/, "expected printable ASCII with no spaces");

/** `tokens` is that member of a Codex `auth.json`. */
const newAccount = z.strictObject({
  provider: z.string(),
  label: z.string().trim().min(1).max(200).optional(),
  tokens: z.object({
    access_token: visible,
    refresh_token: visible,
    id_token: z.string().nullish(),
    account_id: visible.max(128).nullish(),
  }),
});

const scope = z.strictObject({ provider: z.string().optional(), account: z.string().optional() });

export function accountsApi({ config, routing }: Pick<Services, "config" | "routing">): Hono<ApiEnv> {
  async function views(): Promise<AccountView[]> {
    const providers = await routing.providers(config.current());
    return providers.flatMap(({ name, accounts }) => accounts.map((account) => ({ provider: name, ...account })));
  }

  return new Hono<ApiEnv>()
    .get("/accounts", async (c) => c.json({ accounts: await views() }))
    .post("/accounts", async (c) => {
      const { provider, label, tokens } = await readJson(c, newAccount);
      await config.reload();
      requireAccounts(config.current(), provider);
      const claims = readClaims(tokens.id_token ?? "");
      const id = tokens.account_id ?? readClaims(tokens.access_token).accountId ?? claims.accountId;
      if (id === undefined) throw invalidRequest("These tokens name no ChatGPT account.", "tokens.account_id");
      const login = { accessToken: tokens.access_token, refreshToken: tokens.refresh_token };
      await routing.addAccount({ provider, id }, label ?? claims.email ?? id, login);
      const added = (await views()).find((view) => view.provider === provider && view.id === id);
      return c.json(added, 201);
    })
    .post("/accounts/reset", async (c) => {
      const { provider, account } = await readJson(c, scope);
      if (provider !== undefined && !config.current().providers.has(provider)) throw noSuch("provider", provider);
      return c.json({ reset: await routing.reset({ provider, account }) });
    })
    .delete("/accounts/:provider/:id", async (c) => {
      const { provider, id } = c.req.param();
      if (await routing.removeAccount({ provider, id })) return c.body(null, 204);
      const isKey = (await views()).some((view) => view.provider === provider && view.id === id);
      throw isKey
        ? invalidRequest("That is an API key: take it out of its provider's settings.")
        : noSuch("account", id);
    });
}

function requireAccounts({ providers }: Config, name: string): void {
  const provider = providers.get(name);
  if (provider === undefined) throw noSuch("provider", name);
  if (provider.auth !== "accounts") {
    throw invalidRequest(`Only a provider of type chatgpt, with no "apiKey" or "auth", holds accounts.`, "provider");
  }
}
