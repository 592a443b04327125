import { Hono } from "hono";
import { type Home, openHome } from "../../config/home.ts";
import { openConfigSource } from "../../config/source.ts";
import { sharedChanges } from "../../providers/shared-settings.ts";
import { createRouting } from "../../routing/routing.ts";
import { DEFAULT_TENANT } from "../../server/access/tenant.ts";
import { accountsApi } from "../../server/api/accounts.ts";
import { captureApi, turnCaptureApi } from "../../server/api/capture.ts";
import { combosApi } from "../../server/api/combos.ts";
import type { ApiEnv } from "../../server/api/env.ts";
import { lessonsApi } from "../../server/api/lessons.ts";
import { movesApi } from "../../server/api/moves.ts";
import { namesApi } from "../../server/api/names.ts";
import { notesApi } from "../../server/api/notes.ts";
import { projectsApi } from "../../server/api/projects.ts";
import { providersApi } from "../../server/api/providers.ts";
import { retentionApi } from "../../server/api/retention.ts";
import { threadsApi } from "../../server/api/threads.ts";
import { turnsApi } from "../../server/api/turns.ts";
import { openConfiguredStore } from "../../server/open-store.ts";
import { DAY_MS } from "../../store/records/usage.ts";
import type { Store } from "../../store/store.ts";
import { findGateway, type GatewayApi, GatewayRefusal, refusalMessage } from "../gateway-client.ts";
import { apiOf, readRemote } from "../remote/record.ts";

/** One call to the management API. `path` follows `/api`. */
export type Api = <Reply>(method: string, path: string, body?: unknown) => Promise<Reply>;

/** Talks to the running gateway. With none, the same routes run in this process, so set-up can come before serving. */
export async function withApi<Result>(work: (api: Api) => Promise<Result>): Promise<Result> {
  const home = openHome();
  const gateway = await findGateway(home);
  return gateway ? work(through(gateway)) : locally(home, work);
}

/**
 * For the routes that a client key may use, which go to the connected gateway if there is one. `tenant` is the caller's
 * own. With `direct`, this home's are always run in this process.
 */
export async function withTenantApi<Result>(
  work: (api: Api, tenant: string) => Promise<Result>,
  { direct = false } = {},
): Promise<Result> {
  const remote = readRemote();
  if (remote) return work(through(apiOf(remote)), remote.tenant);
  const asAdmin = (api: Api) => work(api, DEFAULT_TENANT);
  return direct ? locally(openHome(), asAdmin) : withApi(asAdmin);
}

type Query = Record<string, string | number | undefined>;

export function readApi<Reply>(path: string, query: Query = {}): Promise<Reply> {
  return withTenantApi((api) => api<Reply>("GET", path + queryOf(query)));
}

export function queryOf(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return `?${new URLSearchParams(Object.fromEntries(given))}`;
}

/** The routes of threads, for a command that has the store open already. */
export const threadsApiOf = (store: Store): Api => inProcess(threadsApi({ store, now: Date.now }));

function through(gateway: GatewayApi): Api {
  return (method, path, body) => gateway.call(method, `/api${path}`, { body });
}

function inProcess(...areas: Hono<ApiEnv>[]): Api {
  const app = new Hono().onError((error) => Promise.reject(error));
  for (const area of areas) app.route("/", area);
  return async (method, path, body) => {
    const response = await app.request(path, { method, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new GatewayRefusal(response.status, refusalMessage(text) ?? text);
    return text ? JSON.parse(text) : undefined;
  };
}

async function locally<Result>(home: Home, work: (api: Api) => Promise<Result>): Promise<Result> {
  const { env } = process;
  const config = openConfigSource({ home, env });
  const store = await openConfiguredStore(home, config.current(), env);
  const spentToday = async (provider: string) =>
    (await store.spendSince({ since: Math.floor(Date.now() / DAY_MS) * DAY_MS })).provider.get(provider) ?? 0;
  const routing = createRouting({ store, env, spentToday });
  const records = { store, now: Date.now, observer: { live: () => [], flush: async () => {} } };
  const current = () => ({ config: config.current(), router: routing.routerFor(config.current()) });
  const api = inProcess(
    ...[retentionApi, providersApi, combosApi, namesApi, projectsApi, accountsApi].map((area) =>
      area({ config, routing, env }),
    ),
    ...[turnsApi, lessonsApi, turnCaptureApi, captureApi, threadsApi, movesApi, notesApi].map((area) =>
      area({ ...records, config, current }),
    ),
  );
  try {
    if (store.dialect === "postgres") await config.share(sharedChanges(store));
    return await work(api);
  } finally {
    config.close();
    await routing.close();
    await store.close();
  }
}
