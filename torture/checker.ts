import type { Violation } from "./counts.ts";
import type { Conversation, Evidence, Request } from "./evidence.ts";
import { isAnswer, isRound, isSaid, isSteering, type Mark, writeMark } from "./marks.ts";
import { checkSpending } from "./spending.ts";

/** No rule here depends on time: a request may reach a simulator long after its client has left. */
export function check(evidence: Evidence): Violation[] {
  return [
    ...checkValues(evidence),
    ...evidence.requests.flatMap((request, number) =>
      [...checkTenant(request, evidence), ...checkSplices(request, evidence)].map(inRequest(request, number)),
    ),
    ...[...evidence.conversations].flatMap(([name, conversation]) => [...checkDelivery(name, conversation, evidence)]),
    ...checkJobTenants(evidence),
    ...checkRules(evidence),
    ...checkSpending(evidence),
    ...checkHistories(evidence),
    ...checkEndings(evidence),
    ...reusedTokens(evidence).flatMap(({ account, interrupted }): Violation[] =>
      interrupted ? [] : [["refresh tokens spent twice", account]],
    ),
    ...evidence.crashes.map((output): Violation => ["gateways that crashed", output]),
    ...evidence.complaints.map(
      (complaint): Violation => [
        complaint.includes("foreignValues") ? "values sent to the wrong issuer" : "requests that a provider refused",
        complaint,
      ],
    ),
  ];
}

/** The first spending of each token, once for every further one. */
export function reusedTokens({ refreshes }: Evidence) {
  const first = new Map(refreshes.toReversed().map((refresh) => [refresh.token, refresh]));
  return refreshes.flatMap((refresh) => (first.get(refresh.token) === refresh ? [] : (first.get(refresh.token) ?? [])));
}

const inRequest =
  ({ provider, account, model, marks }: Request, number: number) =>
  ([count, detail]: Violation): Violation => [
    count,
    `${detail}, in request ${number} to ${provider}/${model} as ${account}: ${marks.map(writeMark).join("")}`,
  ];

const isBorrowed = ({ marks }: Request) => marks.some(({ kind }) => kind === "borrowed");

/** Where each provider's reasoning is valid, with both retention switches off. */
function isValidAt(target: Request, issuer: Request): boolean {
  if (target.provider !== issuer.provider) return false;
  if (issuer.provider === "deepseek" || issuer.provider === "openrouter") return true;
  return target.account === issuer.account && (issuer.provider === "claude" || target.model === issuer.model);
}

function* checkValues({ requests, values }: Evidence): Generator<Violation> {
  const valueOfReply = new Map([...values].map(([value, reply]) => [reply, value]));
  const refused = new Set(requests.flatMap((request) => (request.refusedValues ? request.values : [])));
  for (const [number, request] of requests.entries()) {
    const found = inRequest(request, number);
    for (const reply of request.values.flatMap((value) => values.get(value) ?? [])) {
      const issuer = requests[reply] as Request;
      const what = `the reasoning of reply ${reply}`;
      if (!isValidAt(request, issuer)) yield found(["values sent to the wrong issuer", what]);
      if (isBorrowed(request) || issuer.marks[0]?.conversation !== request.marks[0]?.conversation) {
        yield found(["values sent to the wrong tenant", what]);
      }
    }
    if (isBorrowed(request) || request.isSummary) continue;
    for (const { kind, number: reply } of request.marks.filter((mark) => isAnswer(mark) || isRound(mark))) {
      const [issuer, value] = [requests[reply] as Request, valueOfReply.get(reply)];
      // Gemini signs a reply's first call, and not the text ahead of it.
      if (value === undefined || refused.has(value) || (kind === "note" && issuer.provider === "google")) continue;
      if (isValidAt(request, issuer) && !request.values.includes(value)) {
        yield found(["values lost", `the reasoning of reply ${reply}`]);
      }
    }
  }
}

function* checkTenant(request: Request, { conversations }: Evidence): Generator<Violation> {
  const own = request.marks[0]?.conversation ?? "";
  const tenantOf = (conversation: string) => conversations.get(conversation)?.tenant;
  // A summary that the gateway asks for quotes recall's results among the rest.
  const recalled = [...request.recalled, ...(request.isSummary ? request.marks : [])];
  const leaks = [
    ...request.marks.filter((mark) => !request.isSummary && mark.conversation !== own),
    ...request.marks.filter((mark) => isBorrowed(request) && (isSteering(mark) || isRound(mark))),
    ...recalled.filter((mark) => mark.kind !== "borrowed" && tenantOf(mark.conversation) !== tenantOf(own)),
    // A copy of a history has the lender's marks, and must open with the borrower's brief.
    ...request.briefed.filter((mark) => (tenantOf(mark.conversation) === tenantOf(own)) === isBorrowed(request)),
  ];
  for (const mark of leaks) yield ["values sent to the wrong tenant", writeMark(mark)];
}

/** A job may read several conversations, as notes do, but only of one tenant. */
function* checkJobTenants({ calls, conversations }: Evidence): Generator<Violation> {
  for (const { purpose, marks } of calls) {
    if (purpose === "turn" || purpose === "compaction" || purpose === "summary") continue;
    const tenants = new Set(marks.map(({ conversation }) => conversations.get(conversation)?.tenant));
    if (tenants.size > 1) yield ["values sent to the wrong tenant", `${purpose} of ${marks.map(writeMark).join("")}`];
  }
}

/** Whoever sent it: the conversation itself, a job, or another conversation that had recalled it. */
function* checkRules({ arrivals, conversations }: Evidence): Generator<Violation> {
  for (const { target, conversations: sources } of arrivals) {
    for (const source of sources.filter((name) => conversations.get(name)?.allowed?.includes(target) === false)) {
      yield ["content at a target that was not allowed", `${source} reached ${target}, in a request of ${sources}`];
    }
  }
}

/** Leaves out what differs by target: another provider gets another summary, and one that can see gets no description. */
const outline = (marks: readonly Mark[]) => marks.filter(({ kind }) => kind !== "summary" && kind !== "sight");

/** A history that holds a reply must begin with all that the model had read when it wrote that reply. */
function* checkSplices(request: Request, { requests }: Evidence): Generator<Violation> {
  // In a transcript that the gateway has summarized, the steering that a recall found looks like any other.
  if (isBorrowed(request) || (request.isSummary && request.marks.some(({ kind }) => kind === "recall"))) return;
  for (const kind of ["steer", "queue"]) {
    const numbers = request.marks.filter((mark) => mark.kind === kind).map((mark) => mark.number);
    if (new Set(numbers).size < numbers.length) yield ["steering doubled", `${kind} ${numbers}`];
    else if (!ascends(numbers)) yield ["steering out of order", `${kind} ${numbers}`];
  }
  const last = request.marks.findLast(isAnswer);
  // A summary that the gateway asks for quotes the history, and need not hold its hidden rounds.
  if (last === undefined || request.isSummary) return;
  const now = outline(request.marks).map(writeMark);
  const then = outline(requests[last.number]?.marks ?? []);
  const changed = then.find((mark, index) => writeMark(mark) !== now[index]);
  if (changed === undefined) return;
  const detail = `what led to reply ${last.number} has changed at ${writeMark(changed)}`;
  if (now.includes(writeMark(changed))) yield ["steering out of order", detail];
  else yield [isSteering(changed) ? "steering lost" : "values lost", detail];
}

/** Follows the replies that the client kept: each acknowledged message was read once, at one place, and in order. */
function* checkDelivery(name: string, conversation: Conversation, { requests }: Evidence): Generator<Violation> {
  const about = `${name} (${conversation.description})`;
  if (conversation.stuck !== undefined) {
    yield ["stuck threads", `${about}: ${conversation.stuck}`];
    return;
  }
  if (conversation.underWay) return;
  const delivered = new Map<string, Mark & { places: Set<string> }>();
  for (const reply of conversation.histories.flat().filter(isAnswer)) {
    let place = "the start";
    for (const mark of outline(requests[reply.number]?.marks ?? [])) {
      if (isSteering(mark)) {
        const entry = delivered.get(writeMark(mark)) ?? { ...mark, places: new Set() };
        delivered.set(writeMark(mark), entry);
        entry.places.add(place);
      } else place = writeMark(mark);
    }
  }
  for (const mark of conversation.acknowledged.map(writeMark)) {
    const places = [...(delivered.get(mark)?.places ?? [])];
    if (places.length === 0) yield ["steering lost", `${mark} led to no reply that ${about} kept`];
    if (places.length > 1) yield ["steering doubled", `${mark} came after ${places.join(" and ")} in ${about}`];
  }
  for (const kind of ["steer", "queue"]) {
    const numbers = [...delivered.values()].filter((mark) => mark.kind === kind).map((mark) => mark.number);
    if (!ascends(numbers)) yield ["steering out of order", `${kind} ${numbers} in ${about}`];
  }
}

/** The model read all that its client held, in order and once, even if the client only named an earlier response. */
function* checkHistories({ turns, requests }: Evidence): Generator<Violation> {
  const said = (marks: readonly Mark[]) => marks.filter(isSaid).map(writeMark);
  for (const { conversation, link, forgotten, answered } of turns) {
    // A socket's memory is a cache, but a stored response was promised with its ending.
    if (forgotten && link === "stored") yield ["history lost or doubled", `a stored response of ${conversation}`];
    if (answered === undefined) continue;
    const held = said(answered.history);
    const read = said(requests[answered.by]?.marks ?? []);
    // The model also reads its own replies that the gateway kept from the client, in a round of recall.
    if (read.filter((mark) => held.includes(mark)).join() === held.join()) continue;
    yield [
      "history lost or doubled",
      `over ${link}, ${held.join("")} reached request ${answered.by} as ${read.join("")}`,
    ];
  }
}

function* checkEndings({ turns }: Evidence): Generator<Violation> {
  for (const { conversation, endings, excuse, error } of turns) {
    if (endings > 1) yield ["streams with two endings", conversation];
    if (endings === 0 && !excuse) yield ["streams with no ending", `${conversation}: ${error ?? "it just stopped"}`];
  }
}

const ascends = (numbers: readonly number[]) => numbers.every((number, index) => number > (numbers[index - 1] ?? -1));
