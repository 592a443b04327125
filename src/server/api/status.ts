import { Hono } from "hono";
import { z } from "zod";
import { VERSION } from "../../config/home.ts";
import { type ThreadView, threadView } from "../../inbox/thread-views.ts";
import type { ThreadRecord } from "../../store/records/threads.ts";
import type { TurnRecord } from "../../store/records/turn.ts";
import { DEFAULT_TENANT } from "../access/tenant.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readQuery } from "./input.ts";

/** An idle thread is shown for this long after its last turn: its agent may be waiting for the user. */
const LIVE_MS = 15 * 60_000;
const MOST_THREADS = 50;
/** Enough to reach past a thread's side requests to a turn of its own. */
const TURNS_SEARCHED = 10;

export interface LiveThread extends Pick<ThreadView, "state" | "waiting"> {
  tenant: string;
  id: string;
  project: string | null;
  /** As the client wrote it. */
  model: string | null;
  /** The `provider/model` that is answering, or that last did. */
  target: string | null;
  account: string | null;
  inTurn: boolean;
  updatedAt: number;
}

export interface GatewayStatus {
  version: string;
  pid: number;
  url: string;
  store: string;
  /** Why the config file is not the config in force, if it is not. */
  configProblem?: string;
  threads: LiveThread[];
  /** The threads that would not resume without the gateway. */
  gatewayBoundThreads: string[];
}

export function statusApi(services: Services): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .get("/status", async (c) =>
      c.json({
        version: VERSION,
        pid: process.pid,
        url: services.url(),
        store: services.store.location,
        configProblem: services.config.problem(),
        threads: await liveThreads(services),
        gatewayBoundThreads: (await services.store.gatewayBoundThreads({ tenant: DEFAULT_TENANT })).map(({ id }) => id),
      } satisfies GatewayStatus),
    )
    .get("/models/resolve", async (c) => {
      const { model } = readQuery(c, z.object({ model: z.string().min(1) }));
      return c.json(await services.routing.describe(services.config.current(), model));
    });
}

/** Of every tenant, unless one is named. */
export async function liveThreads({ store, observer, now }: Services, only?: string): Promise<LiveThread[]> {
  const inFlight = observer.live();
  await observer.flush();
  const threads = await store.listThreads({ tenant: only, limit: MOST_THREADS, offset: 0 });
  const live: LiveThread[] = [];
  for (const thread of threads) {
    const { tenant, id } = thread;
    const running = inFlight.filter((turn) => turn.tenant === tenant && turn.thread === id);
    const { state, waiting } = threadView(thread, now());
    if (running.length === 0 && state === "idle" && thread.updatedAt < now() - LIVE_MS) continue;
    const ended = await store.listTurns({ tenant, thread: id, limit: TURNS_SEARCHED, offset: 0 });
    live.push({ ...describeThread(thread, [...running, ...ended], running.length > 0), state, waiting });
  }
  return live;
}

/** `turns` are newest first. A side request may go to another model, and says nothing of where the thread is. */
function describeThread(thread: ThreadRecord, turns: TurnRecord[], inTurn: boolean) {
  const own = turns.filter(({ purpose }) => purpose !== "side");
  const attempt = own.flatMap(({ attempts }) => attempts.toReversed()).find(({ failure }) => failure === undefined);
  return {
    tenant: thread.tenant,
    id: thread.id,
    project: thread.project,
    model: own[0]?.model ?? null,
    target: attempt ? `${attempt.provider}/${attempt.model}` : thread.target,
    account: attempt?.account ?? null,
    inTurn,
    updatedAt: thread.updatedAt,
  };
}
