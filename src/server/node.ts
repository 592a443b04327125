import { adminToken, openHome } from "../config/home.ts";
import { openConfigSource } from "../config/source.ts";
import { createJobs } from "../model/jobs.ts";
import { createObserver, type Observer, type ObserverOptions } from "../observe/observer.ts";
import { sharedChanges } from "../providers/shared-settings.ts";
import { createRouting } from "../routing/routing.ts";
import { createTurns } from "../turn/turn.ts";
import { createAccess } from "./access/access.ts";
import { isLoopback } from "./access/origin.ts";
import { createHistoryCache } from "./body/history-cache.ts";
import { Capacity } from "./capacity.ts";
import { SignInCodes } from "./dashboard/sign-in-codes.ts";
import { dispatch } from "./dispatch.ts";
import { Distilling } from "./distilling.ts";
import { Embedding } from "./embedding.ts";
import { DEFAULT_HOST, DEFAULT_PORT, type Gateway, type GatewayOptions } from "./gateway.ts";
import { listen } from "./listener.ts";
import { openConfiguredStore } from "./open-store.ts";

import { startPruning } from "./pruning.ts";
import type { Services } from "./services.ts";
import { upgrade } from "./upgrade.ts";

export interface NodeOptions extends GatewayOptions, Pick<ObserverOptions, "now" | "echo"> {
  readonly demo?: boolean;
  /** False for a node that serves one command, and so must start no model call of its own. */
  readonly background?: boolean;
}

/** A gateway, with what only our own commands and tests may see of it. */
export interface GatewayNode extends Gateway {
  readonly services: Services;
  /** Settles once it has closed, whoever asked for that. */
  readonly closed: Promise<void>;
}

/** What has been opened so far, to be closed in the opposite order. */
type Closers = (() => unknown)[];

export async function startNode(options: NodeOptions = {}): Promise<GatewayNode> {
  const { host = DEFAULT_HOST, port = DEFAULT_PORT } = options;
  const closers: Closers = [];
  try {
    const parts = await openParts(options, host, closers);
    const services: Services = { ...parts, url: () => listener.url, shutDown: () => void close().catch(() => {}) };
    const listener = await listen(host, port, {
      request: (request, response) => void dispatch(services, request, response),
      upgrade: (request, socket, head) => void upgrade(services, request, socket, head),
    });
    // It listens while it drains, so that a client is told to try again rather than refused a connection.
    closers.push(listener.close, () => services.capacity.drain(), startPruning(services));

    let begin = () => {};
    const closed = new Promise<void>((resolve) => {
      begin = resolve;
    }).then(() => closeAll(closers));
    const close: Gateway["close"] = ({ force = false } = {}) => {
      begin();
      if (force) listener.disconnect();
      return closed;
    };
    return { url: listener.url, services, close, closed };
  } catch (error) {
    await closeAll(closers);
    throw error;
  }
}

async function openParts(options: NodeOptions, host: string, closers: Closers) {
  const { env = process.env, now = Date.now, echo, onPayload } = options;
  const home = openHome(options.home ?? env.THROUGHLINE_HOME);
  let observer: Observer | undefined;
  const warn = (message: string) => observer?.log.warn(message);

  const config = openConfigSource({ home, env, config: options.config, warn });
  closers.push(() => config.close());
  const store = await openConfiguredStore(home, config.current(), env);
  closers.push(store.close);
  const exposed = !isLoopback(host);
  if (exposed && !(await store.hasKeys())) {
    throw new Error(
      `Refusing to listen on ${host}: whoever can reach it could spend your providers' keys. ` +
        "Make a client key first, with `throughline keys create`.",
    );
  }
  if (store.dialect === "postgres") await config.share(sharedChanges(store));

  observer = createObserver({ store, home, now, echo });
  const { spentToday } = observer;
  closers.push(observer.close);
  for (const warning of config.current().warnings) warn(warning);
  if (store.dialect === "postgres" && !env.THROUGHLINE_SECRET_KEY?.trim()) {
    warn(
      "THROUGHLINE_SECRET_KEY is not set, so other nodes cannot read the settings and accounts that this one stores.",
    );
  }
  const routing = createRouting({ store, env, now, onPayload, spentToday: (name) => spentToday("provider", name) });
  closers.push(() => routing.close());
  const current = () => ({ config: config.current(), router: routing.routerFor(config.current()) });
  const jobs = createJobs({ store, current, observer, now });
  const distilling =
    options.background === false ? undefined : new Distilling({ store, now, config, current, jobs, observer });
  closers.push(() => distilling?.stop());
  const embedding = new Embedding({ store, current, jobs, observer, now });
  if (options.background !== false) embedding.start();
  closers.push(() => embedding.stop());

  return {
    ...{ home, env, now, config, store, observer, routing, current, jobs, embedding },
    turns: createTurns({ store, current, observer: distilling?.watching(observer) ?? observer, now }),
    access: createAccess({ store, exposed, adminToken: adminToken(home, env) }),
    capacity: new Capacity(() => config.current().limits),
    histories: createHistoryCache(config.current().limits.historyCacheBytes),
    signInCodes: new SignInCodes(now),
    demo: options.demo ?? false,
  };
}

/** One that fails does not keep the rest open. */
async function closeAll(closers: Closers): Promise<void> {
  try {
    await closers.pop()?.();
  } finally {
    if (closers.length > 0) await closeAll(closers);
  }
}
