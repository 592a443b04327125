import { Hono } from "hono";
import { type Home, openHome } from "../../config/home.ts";
import { openConfigSource } from "../../config/source.ts";
import { sharedChanges } from "../../providers/shared-settings.ts";
import { createRouting } from "../../routing/routing.ts";
import { accountsApi } from "../../server/api/accounts.ts";
import { combosApi } from "../../server/api/combos.ts";
import { namesApi } from "../../server/api/names.ts";
import { providersApi } from "../../server/api/providers.ts";
import { retentionApi } from "../../server/api/retention.ts";
import { turnsApi } from "../../server/api/turns.ts";
import { openConfiguredStore } from "../../server/open-store.ts";
import { DAY_MS } from "../../store/records/usage.ts";
import { findGateway } from "../gateway-client.ts";

/** One call to the management API. `path` follows `/api`. */
export type Api = <Reply>(method: string, path: string, body?: unknown) => Promise<Reply>;

/** Talks to the running gateway. With none, the same routes run in this process, so set-up can come before serving. */
export async function withApi<Result>(work: (api: Api) => Promise<Result>): Promise<Result> {
  const home = openHome();
  const gateway = await findGateway(home);
  return gateway ? work((method, path, body) => gateway.call(method, `/api${path}`, { body })) : locally(home, work);
}

export function readApi<Reply>(path: string, query: Record<string, string | number | undefined> = {}): Promise<Reply> {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return withApi((api) => api<Reply>("GET", `${path}?${new URLSearchParams(Object.fromEntries(given))}`));
}

async function locally<Result>(home: Home, work: (api: Api) => Promise<Result>): Promise<Result> {
  const { env } = process;
  const config = openConfigSource({ home, env });
  const store = await openConfiguredStore(home, config.current(), env);
  const spentToday = async (provider: string) =>
    (await store.spendSince({ since: Math.floor(Date.now() / DAY_MS) * DAY_MS })).provider.get(provider) ?? 0;
  const routing = createRouting({ store, env, spentToday });
  const app = new Hono().onError((error) => Promise.reject(error));
  for (const area of [retentionApi, providersApi, combosApi, namesApi, accountsApi])
    app.route("/", area({ config, routing, env }));
  app.route("/", turnsApi({ store, now: Date.now, observer: { live: () => [], flush: async () => {} } }));
  try {
    if (store.dialect === "postgres") await config.share(sharedChanges(store));
    return await work(async (method, path, body) => {
      const text = await (await app.request(path, { method, body: JSON.stringify(body) })).text();
      return text ? JSON.parse(text) : undefined;
    });
  } finally {
    config.close();
    await routing.close();
    await store.close();
  }
}
