import { inputTokens, type Usage } from "../conversation/events.ts";
import { nameOf } from "../conversation/issuer.ts";
import type { TurnDetails } from "../model/open-record.ts";
import type { ThreadKey } from "../store/records/threads.ts";
import type { CacheMiss, TurnRecord } from "../store/records/turn.ts";
import { parseJson } from "../wire/unknown.ts";
import { ITEM_KINDS, ITEM_WIDTH, printRequest, type RequestPrint } from "./cache-print.ts";

/** Anthropic and OpenAI cache no shorter prompt. */
const LEAST_CACHED = 1_024;
/** The shortest time for which any of the large providers keeps a prompt. */
const CACHE_LIFETIME_MS = 5 * 60_000;
/** Caches work in blocks, so a turn always misses a little. With nothing to blame, it must have missed much. */
const LEAST_SHARE = { changed: 0.1, unchanged: 0.5 };

/** What a turn left in its provider's cache. A thread keeps that of its latest turn. */
export interface CachePrint extends RequestPrint {
  readonly turn: string;
  /** When its request went out. */
  readonly at: number;
  readonly target: string;
  readonly account: string;
  /** The input tokens that the next turn may expect to find. */
  readonly cached: number;
  /** Whether the target has reported any use of a cache in this thread. Some servers have none. */
  readonly hasCache: boolean;
}

/** A turn's first answered request, which is the one that can build on the turn before. */
export interface CacheVisit extends ThreadKey {
  readonly turn: TurnRecord;
  readonly print: CachePrint;
  readonly usage: Usage;
  price(usage: Usage): Promise<number | undefined>;
}

/** Undefined for a turn that has no place in its thread's cache, or whose usage is not known. */
export function visitOf(turn: TurnRecord, { calls, price }: TurnDetails): CacheVisit | undefined {
  if (turn.thread === undefined || (turn.purpose !== "turn" && turn.purpose !== "compaction")) return undefined;
  const first = turn.attempts.findIndex(
    ({ usage, estimated, purpose, cause }) => usage && estimated !== "all" && !purpose && cause !== "summary",
  );
  const [usage, call] = [turn.attempts[first]?.usage, calls[first]];
  if (usage === undefined || call === undefined || inputTokens(usage) < LEAST_CACHED) return undefined;
  // A visit waits a second for the store. It must not hold the request, whose history would then outlive the young heap.
  const { target } = call;
  const { issuer } = target;
  const used = usage.cacheRead + usage.cacheWrite;
  // Where the client says what to cache, the usage tells how much that was. Elsewhere it is the whole prompt.
  const cached = issuer.protocol === "messages" || usage.cacheWrite > 0 ? used : inputTokens(usage);
  const left = { turn: turn.id, at: call.startedAt, target: nameOf(issuer), account: issuer.account, cached };
  const print = { ...printRequest(call.request), ...left, hasCache: used > 0 };
  return { turn, tenant: turn.tenant, thread: turn.thread, print, usage, price: (usage) => price(target, usage) };
}

interface Prints {
  readCachePrints(threads: readonly ThreadKey[]): Promise<(ThreadKey & { print: string })[]>;
}

/**
 * The turns in their order, each with its miss. The last of each thread also has the print to store. One read serves
 * them all, and it finds what other nodes and earlier processes left.
 */
export async function explainMisses(store: Prints, visits: readonly CacheVisit[]) {
  const idOf = ({ tenant, thread }: ThreadKey) => JSON.stringify([tenant, thread]);
  const stored =
    visits.length === 0 ? [] : await store.readCachePrints(visits.map(({ tenant, thread }) => ({ tenant, thread })));
  const prints = new Map(stored.map((row) => [idOf(row), parseJson(row.print) as CachePrint | undefined]));
  const turns: TurnRecord[] = [];
  for (const visit of visits) {
    const before = prints.get(idOf(visit));
    // Of two turns that overlap, the one that began first could not build on the other.
    const follows = before === undefined || before.at <= visit.print.at;
    // A print that cannot be read must not hold up the records.
    const cacheMiss = before && follows ? await explainMiss(before, visit).catch(() => undefined) : undefined;
    turns.push(cacheMiss ? { ...visit.turn, cacheMiss } : visit.turn);
    if (follows && visit.turn.purpose === "turn") prints.set(idOf(visit), printAfter(before, visit));
  }
  const latest = new Map([...prints.values()].map((print) => [print?.turn, print]));
  return turns.map((turn) => ({ turn, print: JSON.stringify(latest.get(turn.id)) as string | undefined }));
}

const isSameTarget = (a: CachePrint, b: CachePrint) => a.target === b.target && a.account === b.account;

/** The print to keep for the next turn. */
function printAfter(before: CachePrint | undefined, { print }: CacheVisit): CachePrint {
  return before?.hasCache && isSameTarget(before, print) ? { ...print, hasCache: true } : print;
}

/** Undefined if the turn found what it could expect to. */
async function explainMiss(before: CachePrint, visit: CacheVisit): Promise<CacheMiss | undefined> {
  const { print, usage } = visit;
  const change = changeBetween(before, print);
  // After a compaction or a long rewind, little of the old history is there to be found.
  if (change?.cause === "history" && print.items.length < before.items.length / 2) return undefined;
  const expected = Math.min(before.cached, inputTokens(usage));
  const tokens = expected - usage.cacheRead;
  if (tokens < Math.max(LEAST_CACHED, expected * LEAST_SHARE[change ? "changed" : "unchanged"])) return undefined;

  const cost = await extraCost(visit, tokens);
  if (!cost && !printAfter(before, visit).hasCache) return undefined;
  const idleMs = Math.max(0, print.at - before.at);
  const reason = change ?? { cause: idleMs >= CACHE_LIFETIME_MS ? "idle" : "unknown" };
  return { ...reason, tokens, cost, previous: before.turn, idleMs };
}

/** The change that comes first in the prompt, since nothing after it can be found. */
function changeBetween(before: CachePrint, now: CachePrint): Pick<CacheMiss, "cause" | "item" | "detail"> | undefined {
  if (!isSameTarget(before, now)) return { cause: "target", detail: before.target };
  if (before.tools !== now.tools) return { cause: "tools" };
  if (before.instructions !== now.instructions) return { cause: "instructions" };
  const names = Object.keys({ ...before.settings, ...now.settings });
  const changed = names.filter((name) => before.settings[name] !== now.settings[name]);
  if (changed.length > 0) return { cause: "settings", detail: changed.join(", ") };
  if (now.items.startsWith(before.items)) return undefined;

  let same = 0;
  while (before.items[same] === now.items[same]) same++;
  const item = Math.floor(same / ITEM_WIDTH);
  const kinds = [before.items[item * ITEM_WIDTH], now.items[item * ITEM_WIDTH]];
  const cause = (["tools", "instructions"] as const).find((part) => kinds.includes(ITEM_KINDS[part]));
  return { cause: cause ?? "history", item };
}

/** The price, less what it would have been had those tokens been read. They were written, if any were. */
async function extraCost({ usage, price }: CacheVisit, tokens: number): Promise<number | undefined> {
  const written = Math.min(tokens, usage.cacheWrite);
  const hit = {
    ...usage,
    cacheRead: usage.cacheRead + tokens,
    cacheWrite: usage.cacheWrite - written,
    uncached: usage.uncached - (tokens - written),
  };
  const [paid, due] = await Promise.all([price(usage), price(hit)]);
  return paid === undefined || due === undefined ? undefined : Math.max(0, paid - due);
}
