import type { Violation } from "./counts.ts";
import type { Ask, Call, Evidence, Purpose } from "./evidence.ts";
import { isRound, isSaid, isSteering, type Mark, writeMark } from "./marks.ts";

const COUNT = "calls unasked or paid for twice";

/** The calls that had one purpose and one subject, in order. */
interface Work {
  readonly purpose: Purpose;
  readonly subject: string;
  readonly calls: readonly Call[];
  /** All that the conversation's client sent. */
  readonly asks: readonly Ask[];
}

/** How many answers the work may have. Zero means that nobody asked for it. */
const ALLOWANCES: Record<Purpose, (work: Work, evidence: Evidence) => number> = {
  turn: (work, evidence) => timesAsked(work, false) + followUps(work, evidence),
  compaction: (work) => timesAsked(work, true),
  // Either the summary is the compaction, or it later stands in for a provider's blob.
  summary: (work) => Math.min(1, timesAsked(work, true)),
  // A thread has each image described once, and another tenant's copy is another thread.
  vision: ({ asks, subject }) =>
    new Set(asks.filter(({ marks }) => holds(marks, subject)).map(({ marks }) => marks.some(isBorrowed))).size,
  search: ({ calls }, { requests }) => onceIf(requests[calls[0]?.marks[0]?.number ?? -1]?.endsRun === false),
  query: () => 1,
  safety: (work, evidence) => onceIf(conversationOf(work, evidence)?.wantsVerdicts === true),
  notes: (work, evidence) => onceIf(isRemembered(work) && !conversationOf(work, evidence)?.isSubAgent),
  index: (work) => onceIf(isRemembered(work)),
};

/** These are made and stored by the turn that needs them, and end with it if its client leaves or its node is killed. */
const KEPT_BY_A_TURN: readonly Purpose[] = ["vision", "summary"];
const BACKGROUND: readonly Purpose[] = ["notes", "index"];

/** Every model call answers to something that a client sent, and is made again only if its answer could not be kept. */
export function* checkSpending(evidence: Evidence): Generator<Violation> {
  for (const work of workIn(evidence)) {
    const { purpose, subject, calls } = work;
    const allowed = ALLOWANCES[purpose](work, evidence);
    if (allowed === 0) yield [COUNT, `nobody asked for the ${purpose} call on ${subject}`];
    if (allowed === 0 || calls.length <= allowed) continue;
    const paid = calls.filter((call) => call.answered && !mayBeLost(call, work, evidence));
    if (paid.length <= allowed) continue;
    const nodes = paid.map(({ node }) => node).join(", ");
    yield [COUNT, `the ${purpose} call on ${subject} was paid for ${paid.length} times, not ${allowed}: ${nodes}`];
  }
  yield* checkLessons(evidence);
}

/** The answered calls that were cut in this way, and then paid for again. They are no violation. */
export function repeatedAfter(how: Ask["cut"], evidence: Evidence): number {
  const cut = workIn(evidence).flatMap((work) => {
    const repeated = work.calls.filter(({ answered }) => answered).slice(0, -1);
    return repeated.filter((call) =>
      BACKGROUND.includes(call.purpose)
        ? how === "killed" && diedWith(call, evidence)
        : asksBehind(call, work).at(-1)?.cut === how,
    );
  });
  return new Set(cut).size;
}

function workIn({ calls, asks }: Evidence): Work[] {
  const asksOf = grouped(asks, ({ conversation }) => [conversation]);
  const bySubject = grouped(calls, ({ purpose, subjects }) =>
    (subjects.length > 0 ? subjects : ["nothing"]).map((subject) => `${purpose} ${subject}`),
  );
  return [...bySubject].map(([key, calls]) => {
    const [{ purpose, marks }] = calls;
    const subject = key.slice(purpose.length + 1);
    return { purpose, subject, calls, asks: asksOf.get(marks[0]?.conversation ?? "") ?? [] };
  });
}

function grouped<Member>(members: readonly Member[], keysOf: (member: Member) => string[]) {
  const groups = new Map<string, [Member, ...Member[]]>();
  for (const member of members) {
    for (const key of keysOf(member)) if (!groups.get(key)?.push(member)) groups.set(key, [member]);
  }
  return groups;
}

const onceIf = (isAsked: boolean) => (isAsked ? 1 : 0);
const isBorrowed = ({ kind }: Mark) => kind === "borrowed";
const holds = (marks: readonly Mark[], subject: string) => marks.some((mark) => writeMark(mark) === subject);
const conversationOf = ({ asks }: Work, { conversations }: Evidence) => conversations.get(asks[0]?.conversation ?? "");

/** Another tenant's copy is marked no-store. */
const isRemembered = ({ asks, calls }: Work) => asks.length > 0 && !calls.some(({ marks }) => marks.some(isBorrowed));

function timesAsked({ asks, subject }: Work, isCompaction: boolean): number {
  const endsThere = ({ marks }: Ask) => holds(marks.filter(isSaid).slice(-1), subject);
  return asks.filter((ask) => ask.isCompaction === isCompaction && endsThere(ask)).length;
}

/** A round that the client sees nothing of earns one more call. So does steering that finds the run at its end. */
function followUps({ calls }: Work, { requests }: Evidence): number {
  const causes = calls.flatMap(({ marks }) => {
    const at = marks.findLastIndex(isSaid);
    const [last, after] = [marks[at], marks.slice(at + 1)];
    const reply = last?.kind === "reply" ? last.number : -1;
    // A round beside the client's own call has no follow-up.
    const rounds = after.filter((mark) => isRound(mark) && mark.number !== reply).map(writeMark);
    return requests[reply]?.endsRun && after.some(isSteering) ? [...rounds, "steering"] : rounds;
  });
  return new Set(causes).size;
}

function mayBeLost(call: Call, work: Work, evidence: Evidence): boolean {
  if (BACKGROUND.includes(call.purpose)) return diedWith(call, evidence);
  // A compaction's summary is its reply, which fails if it cannot be committed. A job's result waits for the store.
  const isCut = ({ cut, isCompaction }: Ask) => (cut === "store down" ? isCompaction : cut !== undefined);
  return KEPT_BY_A_TURN.includes(call.purpose) && asksBehind(call, work).some(isCut);
}

/** The last two requests to the call's node, since the call of a client that has left may arrive after its retry. */
function asksBehind({ node, asksBefore }: Call, { asks }: Work): Ask[] {
  return asks.filter((ask) => ask.node === node && ask.number < asksBefore).slice(-2);
}

/** A node stores a background job's result before it starts on the next, so a kill can cost it only its last. */
function diedWith(call: Call, { calls, killed }: Evidence): boolean {
  const isAlike = ({ node, purpose }: Call) => node === call.node && purpose === call.purpose;
  return killed.includes(call.node) && calls.findLast(isAlike) === call;
}

/** Once a repaired turn has ended, no conversation that its tenant begins afterwards meets the same refusal. */
function* checkLessons(evidence: Evidence): Generator<Violation> {
  const learntAt = new Map(repairedTurns(evidence).toReversed());
  for (const { conversation, lesson } of refusalsIn(evidence)) {
    const turnsBefore = evidence.conversations.get(conversation)?.turnsBefore ?? 0;
    if (turnsBefore > (learntAt.get(lesson) ?? Infinity)) yield [COUNT, `${conversation} was refused again: ${lesson}`];
  }
}

function refusalsIn({ requests, conversations }: Evidence) {
  return requests.flatMap(({ provider, model, marks, refusedField }) => {
    const conversation = marks[0]?.conversation ?? "";
    if (refusedField === undefined || marks.some(isBorrowed)) return [];
    const target = `${provider}/${model}`;
    return {
      conversation,
      target,
      lesson: `${refusedField} at ${target} for ${conversations.get(conversation)?.tenant}`,
    };
  });
}

/** For each refusal of a field, what it teaches and the number of the first turn that then got past it. */
export function repairedTurns(evidence: Evidence): [lesson: string, turn: number][] {
  const open = new Map(refusalsIn(evidence).map((one) => [`${one.conversation} ${one.target}`, one.lesson]));
  return evidence.turns.flatMap(({ conversation, ok, answered }, turn): [string, number][] => {
    const request = ok && answered ? evidence.requests[answered.by] : undefined;
    const key = `${conversation} ${request?.provider}/${request?.model}`;
    const lesson = open.get(key);
    open.delete(key);
    return lesson === undefined ? [] : [[lesson, turn]];
  });
}
