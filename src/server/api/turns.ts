import { type Context, Hono } from "hono";
import { z } from "zod";
import { FailureError, invalidRequest } from "../../conversation/failure.ts";
import { resolveRange } from "../../observe/range.ts";
import { storableName } from "../../observe/tally.ts";
import { Calendar, HOUR_MS } from "../../store/records/calendar.ts";
import { MISS_CAUSES, PURPOSES, type TurnRecord } from "../../store/records/turn.ts";
import { matchesTurn } from "../../store/records/turn-filter.ts";
import { type Range, USAGE_GROUPS, type UsageReport } from "../../store/records/usage.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { calendar, cursor, cursorText, name, text, whole } from "./filters.ts";
import { readQuery, tenantOf } from "./input.ts";

const SHOWN_CANDIDATES = 5;

const scopeQuery = z.object({
  tenant: name.optional(),
  thread: name.optional(),
  threadPrefix: name.optional(),
  project: text.optional(),
  purpose: z.enum(PURPOSES).optional(),
  since: name.optional(),
  until: name.optional(),
  timeZone: calendar.optional(),
});

const turnsQuery = z.object({
  keyId: text.optional(),
  provider: name.optional(),
  model: name.optional(),
  account: text.optional(),
  outcome: z.enum(["running", "completed", "failed", "cancelled"]).optional(),
  cause: z.enum(["any", ...MISS_CAUSES]).optional(),
  q: text.optional(),
  order: z.enum(["newest", "cost"]).default("newest"),
  after: cursor.optional(),
  limit: whole.pipe(z.number().min(1).max(1000)).default(50),
  offset: whole.default(0),
});

const usageQuery = z.object({
  by: z.enum(USAGE_GROUPS).default("model"),
  limit: whole.pipe(z.number().min(1).max(10_000)).optional(),
});

export type Records = Pick<Services, "store" | "now"> & { observer: Pick<Services["observer"], "live" | "flush"> };

/** Turn records and usage. The admin sees every tenant's, unless the request names a tenant or a thread. */
export function turnsApi(records: Records): Hono<ApiEnv> {
  const { store, observer } = records;
  const api = new Hono<ApiEnv>();

  api.get("/turns", async (c) => {
    const { q, order, after, limit, offset, ...fields } = readQuery(c, turnsQuery);
    const { since, until, ...scope } = await readScope(records, c, "0");
    // Another node's clock may be ahead of ours.
    const filter = { ...scope, ...fields, search: q, since, until: c.req.query("until") ? until : undefined };
    // The live ones are read first, so a turn that ends meanwhile shows up twice rather than not at all.
    const opening = offset === 0 && after === undefined && order === "newest";
    const live = opening ? observer.live().filter((turn) => matchesTurn(turn, filter)) : [];
    await observer.flush();
    if (order === "newest" && after && !Number.isInteger(after.rank)) throw invalidRequest("after: not of this order");
    const { turns, next } = await store.findTurns({ ...filter, order, after, limit, offset });
    const ids = new Set(turns.map(({ id }) => id));
    return c.json({ turns: [...live.filter(({ id }) => !ids.has(id)), ...turns], next: cursorText(next) });
  });

  api.get("/turns/:id", async (c) => c.json(await requireTurn(records, c.var.tenant, c.req.param("id"))));

  api.get("/usage", async (c) => {
    const scope = await readScope(records, c, "30d");
    const { since, until, timeZone } = scope;
    await observer.flush();
    const sums = await store.reportUsage({ ...scope, ...readQuery(c, usageQuery) });
    return c.json({ range: { since, until, timeZone }, ...sums } satisfies UsageReport);
  });

  return api;
}

/** A turn by its id, or by the start of the id of just one. `tenant` is undefined for the admin. */
export async function requireTurn(records: Records, tenant: string | undefined, given: string): Promise<TurnRecord> {
  const { store, observer } = records;
  const start = storableName(given);
  const fits = (turn: TurnRecord) => turn.id.startsWith(start) && (tenant ?? turn.tenant) === turn.tenant;
  const live = observer.live().filter(fits);
  const exact =
    live.find(({ id }) => id === start) ?? (await observer.flush().then(() => store.getTurn({ id: start })));
  if (exact !== undefined && fits(exact)) return exact;

  const ended = await store.findTurns({ tenant, idPrefix: start, order: "newest", limit: SHOWN_CANDIDATES, offset: 0 });
  const matches = new Map([...live, ...ended.turns.filter(fits)].map((turn) => [turn.id, turn]));
  const only = theOnly("turn", start, matches);
  if (only !== undefined) return only;
  throw new FailureError({ kind: "not_found", message: `There is no record of a turn "${start}".` });
}

async function readScope(records: Records, c: Context<ApiEnv>, defaultSince: string) {
  const { threadPrefix, since = defaultSince, until, timeZone, ...scope } = readQuery(c, scopeQuery);
  const tenant = (c.var.tenant ?? scope.tenant ?? scope.thread ?? threadPrefix) === undefined ? undefined : tenantOf(c);
  const thread = tenant && threadPrefix ? await threadStartingWith(records, tenant, threadPrefix) : scope.thread;
  const range = resolveRange({ since, until }, timeZone ?? new Calendar("UTC"), records.now());
  return { ...scope, ...(timeZone ? range : inWholeHours(range)), tenant, thread };
}

/** A caller that names no time zone is promised every hour that its range touches. */
function inWholeHours({ since, until, timeZone }: Range): Range {
  return { since: since - (since % HOUR_MS), until: Math.ceil(until / HOUR_MS) * HOUR_MS, timeZone };
}

async function threadStartingWith({ store }: Records, tenant: string, start: string): Promise<string> {
  if (await store.getThread({ tenant, thread: start })) return start;
  const threads = await store.listThreads({ tenant, idPrefix: start, limit: 1_000, offset: 0 });
  // A sub-agent's id starts with its parent's.
  const ids = threads.flatMap(({ id, parent }) => (parent?.startsWith(start) && id.startsWith(parent) ? [] : [id]));
  return theOnly("thread", start, new Map(ids.filter((id) => id.startsWith(start)).map((id) => [id, id]))) ?? start;
}

function theOnly<Found>(what: string, start: string, matches: ReadonlyMap<string, Found>): Found | undefined {
  const [only, another] = matches.values();
  if (another === undefined) return only;
  const ids = [...matches.keys()].slice(0, SHOWN_CANDIDATES);
  throw invalidRequest(`Several ${what}s start with "${start}", such as ${ids.join(", ")}. Give more of the id.`);
}
