import type { Failure, FailureKind } from "../../conversation/failure.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import { mintToken } from "../../conversation/tokens.ts";
import type { Backlog, Lease, Settlement, Stretch } from "../../store/operations/stretches.ts";
import { patiently } from "../../store/patience.ts";
import type { MemoryScope } from "../../store/records/memory.ts";
import type { Note } from "../../store/records/notes.ts";
import type { ThreadKey } from "../../store/records/threads.ts";
import type { Store } from "../../store/store.ts";
import { dateOf, type Place, projectScope } from "../lines.ts";
import { isTyped } from "../speakers.ts";
import { creditTools, observationsIn } from "./observations.ts";
import { INSTRUCTIONS, notesRequest, notesToShow } from "./prompt.ts";

const STRETCH_BYTES = 24_000;
const OUTPUT_TOKENS = 8_000;
const EARLIER_NOTES = 300;
const MOST_ATTEMPTS = 3;
/** Short, so that the work of a killed node is soon taken up. A live one renews it. */
const LEASE_MS = 15_000;

/** The request itself was at fault, so a smaller one may do. */
const REFUSALS = new Set<FailureKind>(["invalid_request", "context_overflow", "too_large", "malformed_reply"]);
/** The model may have worked, and may fail on this stretch every time. Any other failure says nothing about it. */
const BREAKDOWNS = new Set<FailureKind>(["provider_error", "cut", "timeout"]);

/** The model that `routes.notes` names, as far as one thread's content may go to it. */
export interface NotesModel {
  readonly name: string;
  readonly contextWindow: number | undefined;
  cost(tokens: Tokens): Promise<number | undefined>;
  /** Never rejects. `tokens` is undefined if the provider did not count them. */
  ask(request: ModelRequest, signal: AbortSignal): Promise<{ text?: string; failure?: Failure; tokens?: number }>;
}

export interface Tokens {
  readonly input: number;
  readonly output: number;
}

export interface Distillery {
  readonly store: Store;
  readonly now: () => number;
  dailyTokens(): number;
  /** Undefined if there is none, or the project's rules keep its content from it. */
  modelFor(place: Place): Promise<NotesModel | undefined>;
}

/** What became of one try at a thread's next stretch. */
export type Progress =
  | { readonly type: "noted"; readonly messages: number; readonly notes: number; readonly tokens: number }
  /** The answer was of no use. After the last attempt the stretch is given up, and its messages stay as they are. */
  | { readonly type: "unusable"; readonly why: string; readonly givenUp: boolean; readonly tokens: number }
  | { readonly type: "done" }
  /** Another node has the thread. */
  | { readonly type: "busy" }
  | { readonly type: "not_allowed" }
  /** No other thread would fare better just now. */
  | { readonly type: "spent" }
  | { readonly type: "down"; readonly why: string };

/** Has one try at a thread's next stretch. */
export async function distilNext(parts: Distillery, key: ThreadKey, signal: AbortSignal): Promise<Progress> {
  const head = await parts.store.nextStretch({ ...key, bytes: 0 });
  if (head === undefined) return { type: "done" };
  const model = await parts.modelFor({ ...key, project: head.project });
  if (model === undefined) return { type: "not_allowed" };
  const stretch = await parts.store.nextStretch({ ...key, bytes: stretchBytes(model, parts.dailyTokens()) });
  return stretch?.first === head.first ? distilStretch(parts, model, stretch, signal) : { type: "busy" };
}

/** A byte for each token of a small window or a small limit leaves room for the instructions and the answer. */
function stretchBytes({ contextWindow = Infinity }: NotesModel, dailyTokens: number): number {
  return Math.min(STRETCH_BYTES, contextWindow, dailyTokens);
}

/** Roughly what distilling would take. Each stretch has the instructions, and earlier notes of a quarter its size. */
function tokensFor({ bytes, messages }: Pick<Backlog, "bytes" | "messages">, model: NotesModel): Tokens {
  const stretches = Math.ceil(bytes / stretchBytes(model, Infinity));
  const input = (1.25 * bytes + 40 * messages + INSTRUCTIONS.length * stretches) / 4;
  return { input: Math.ceil(input), output: Math.ceil(200 * stretches + bytes / 30) };
}

async function distilStretch(parts: Distillery, model: NotesModel, stretch: Stretch, signal: AbortSignal) {
  const { store, now } = parts;
  const { tenant, thread, first, last, messages, attempts } = stretch;
  const bytes = messages.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
  const { input, output } = tokensFor({ bytes, messages: messages.length }, model);
  const lease: Lease = {
    ...{ tenant, thread, first, last, messages: messages.length },
    ...{ holder: mintToken(), day: dateOf(now()), tokens: input + output },
  };
  const times = { now: now(), until: now() + LEASE_MS };
  const leased = await store.leaseStretch({ ...lease, ...times, attempts, dailyTokens: parts.dailyTokens() });
  if (leased !== "leased") return { type: leased === "taken" ? "busy" : "spent" } as const;

  const lost = new AbortController();
  const renew = () => store.renewLease({ ...lease, until: now() + LEASE_MS });
  const renewing = setInterval(async () => {
    if (!(await renew().catch(() => true))) lost.abort();
  }, LEASE_MS / 4);
  try {
    const spoken = { ...stretch, messages: messages.filter(({ role, text }) => role !== "user" || isTyped(text)) };
    const scope = projectScope(stretch);
    const known = await store.listNotes({ scope, kind: "distilled", trusted: true, limit: EARLIER_NOTES });
    const earlier = notesToShow(known, spoken.messages, stretchBytes(model, parts.dailyTokens()) / 2 ** (attempts + 2));
    const maxOutputTokens = Math.min(OUTPUT_TOKENS, Math.floor((model.contextWindow ?? Infinity) / 4));
    // A schema keeps a small model to the format, but some models refuse one.
    const request = notesRequest(spoken.messages, earlier, { maxOutputTokens, withSchema: attempts !== 1 });
    const reply = await model.ask(request, AbortSignal.any([signal, lost.signal]));
    const { settlement, progress, used } = await patiently(
      () => judge(store, reply, spoken, earlier, lease.tokens),
      signal,
    );
    // A try that seemed to fail may have ended the lease, and its tokens must not be counted twice.
    const settle = async (isRepeat: boolean) =>
      (!isRepeat || (await renew())) && store.settleStretch({ ...settlement, lease, used });
    return (await patiently(settle, signal)) ? progress : ({ type: "busy" } as const);
  } finally {
    clearInterval(renewing);
  }
}

async function judge(
  store: Store,
  { text = "", failure, tokens }: Awaited<ReturnType<NotesModel["ask"]>>,
  stretch: Stretch,
  earlier: readonly Note[],
  expected: number,
): Promise<{ settlement: Settlement; progress: Progress; used: number }> {
  const givenUp = stretch.attempts + 1 >= MOST_ATTEMPTS;
  const counted = { outcome: givenUp ? "failed" : "retry" } as const;
  const mayHaveWorked = failure === undefined || failure.kind === "cancelled" || BREAKDOWNS.has(failure.kind);
  const used = tokens ?? (mayHaveWorked ? expected : 0);
  if (failure !== undefined && !REFUSALS.has(failure.kind)) {
    const settlement = BREAKDOWNS.has(failure.kind) ? counted : ({ outcome: "postponed" } as const);
    return { settlement, progress: { type: "down", why: failure.message }, used };
  }
  const observed = failure === undefined ? observationsIn(text, stretch, earlier) : undefined;
  if (observed === undefined) {
    const why =
      failure?.message ??
      (text === ""
        ? "The answer was empty."
        : "The answer was not the JSON that was asked for, or no note in it had a source.");
    return { settlement: counted, progress: { type: "unusable", why, givenUp, tokens: used }, used };
  }
  const { tenant, thread, first, last, messages } = stretch;
  const fromTools = (phrases: string[]) => store.phrasesFromTools({ tenant, thread, first, last, phrases });
  const notes = await creditTools(observed, stretch, fromTools);
  const progress = { type: "noted", messages: messages.length, notes: notes.length, tokens: used } as const;
  return { settlement: { outcome: "done", notes }, progress, used };
}

export interface Estimate extends Tokens {
  /** The name in `routes.notes`. Absent if no thread may go to it. */
  readonly model?: string;
  /** Those to distil, in order. */
  readonly threads: readonly Backlog[];
  /** How many more there are that may not go to the model. */
  readonly notAllowed: number;
  /** In US dollars, or null if a price is unknown. */
  readonly cost: number | null;
  readonly tokensLeftToday: number;
}

/** What distilling a scope would take. It calls no model. */
export async function estimate(parts: Distillery, scope: MemoryScope): Promise<Estimate> {
  const backlog = await parts.store.notesBacklog(scope);
  const threads: Backlog[] = [];
  const total: { model?: string; input: number; output: number; cost: number | null } = {
    input: 0,
    output: 0,
    cost: 0,
  };
  for (const due of backlog) {
    const model = await parts.modelFor({ tenant: scope.tenant, ...due });
    if (model === undefined) continue;
    const tokens = tokensFor(due, model);
    const cost = await model.cost(tokens);
    threads.push(due);
    total.model ??= model.name;
    total.input += tokens.input;
    total.output += tokens.output;
    total.cost = cost === undefined || total.cost === null ? null : total.cost + cost;
  }
  const tokensLeftToday = Math.max(0, parts.dailyTokens() - (await parts.store.noteTokensOn(dateOf(parts.now()))));
  return { ...total, threads, notAllowed: backlog.length - threads.length, tokensLeftToday };
}
