import { setTimeout as sleep } from "node:timers/promises";
import {
  type Agent,
  type AgentOptions,
  type AgentReply,
  type ClientProtocol,
  clientProtocols,
  createAgent,
} from "../test/support/agents.ts";
import type { Chaos } from "./chaos.ts";
import type { Cluster, Node } from "./cluster.ts";
import { isBarred, MODELS, RULES } from "./config.ts";
import type { Ask, Conversation, Evidence, Turn } from "./evidence.ts";
import { LINKS, type Link, type LinkName, SocketLink, StoredLink } from "./links.ts";
import { imageWith, isAnswer, type Kind, marksInBody, readMarks, writeMark } from "./marks.ts";
import { type Outfit, PLAIN_OUTFIT, pickOutfit } from "./outfit.ts";
import { createRandom, type Random } from "./random.ts";

/** The runs of a conversation, the chance of each act, and the events that a hang-up comes within. */
export const HABITS = {
  usual: { runs: 6, hangUp: 0.04, hangUpWithin: 14, steer: 0.2, queue: 0.3, compact: 0.15 },
  restless: { runs: 3, hangUp: 0.35, hangUpWithin: 30, steer: 0.6, queue: 0.6, compact: 0.3 },
};

/** The model ends a run with three replies in ten, so only a fault of the gateway keeps one going this long. */
const MAX_STEPS = 80;
const MAX_STEERING = 6;
const SUB_AGENT_CHANCE = 0.15;
const IMAGE_CHANCE = 0.2;
/** A sub-agent's number is its parent's and a multiple of this, so that it does not depend on who starts first. */
const SUB_AGENT_NUMBERS = 1_000_000;
const TURN_TIMEOUT_MS = 90_000;
const STUCK_AFTER_MS = 120_000;
const STUCK_AFTER_REFUSALS = 6;

/** A server may close an idle connection just as it is used again, which would look like a reply with no ending. */
const FRESH_CONNECTION = { connection: "close" };

export interface World {
  readonly seed: number;
  readonly habits: (typeof HABITS)[keyof typeof HABITS];
  readonly cluster: Cluster;
  readonly chaos: Chaos;
  readonly evidence: Evidence;
  readonly tenants: readonly { name: string; key: string }[];
  /** No more runs begin. */
  isOver(): boolean;
  /** No more requests are sent, and conversations stay unfinished. */
  isAbandoned(): boolean;
}

/** Where a session stands among the others. */
interface Place {
  readonly number: number;
  readonly tenant: World["tenants"][number];
  readonly thread: string;
  readonly protocol?: ClientProtocol;
  readonly outfit?: Outfit;
  /** Set for a sub-agent, which names its parent's thread and itself. */
  readonly agent?: string;
  /** Whether the gateway has already filed the thread under its project. */
  readonly isFiled?: boolean;
}

/** How each protocol's real client marks a sub-agent's requests. */
const SUB_AGENT_HEADERS: Record<ClientProtocol, (thread: string, agent: string) => Record<string, string>> = {
  responses: (thread, agent) => ({ "session-id": thread, "thread-id": agent, "x-codex-parent-thread-id": thread }),
  messages: (_thread, agent) => ({ "x-claude-code-agent-id": agent }),
  chat: (thread, agent) => ({ "x-session-id": agent, "x-parent-session-id": thread }),
};

class Stuck extends Error {}
class Abandoned extends Error {}

/** One agent's session, and the person who steers it. A request goes to any node, though a socket mostly stays. */
export class Session {
  readonly #world: World;
  readonly #place: Place;
  readonly #name: string;
  readonly #random: Random;
  readonly #agent: Agent;
  readonly #seen: Conversation;
  readonly #linkName: LinkName;
  readonly #link: Link | undefined;
  readonly #outfit: Outfit;
  #isFiled: boolean;
  #hasWaited = false;
  #node: Node | undefined;
  #prompts = 0;
  #steered = 0;
  #steering: Promise<void> = Promise.resolve();

  static open(world: World, number: number): Session {
    const { tenants } = world;
    const tenant = tenants[number % tenants.length] as Place["tenant"];
    // The tenants use the same thread ids, at the same time.
    return new Session(world, { number, tenant, thread: `thread-${Math.floor(number / tenants.length)}` });
  }

  private constructor(world: World, place: Place) {
    const { tenant, thread, agent } = place;
    this.#world = world;
    this.#place = place;
    this.#name = `c${place.number}`;
    this.#random = createRandom(world.seed, this.#name);
    // Responses comes up twice, since it has three ways to carry a history.
    const protocol = place.protocol ?? this.#random.pick([...clientProtocols, "responses"] as const);
    this.#linkName = protocol === "responses" ? this.#random.pick(LINKS) : "whole";
    const onStray = () => world.evidence.turns.push({ conversation: this.#name, endings: 2, ok: false });
    this.#link = { whole: undefined, stored: new StoredLink(), socket: new SocketLink(onStray) }[this.#linkName];
    const stream = this.#linkName === "socket" || this.#random.chance(0.85);
    const ownName = agent === undefined ? {} : SUB_AGENT_HEADERS[protocol](thread, agent);
    const isPlain = world.cluster.isEarlierRelease;
    this.#outfit = place.outfit ?? (isPlain ? PLAIN_OUTFIT : pickOutfit(this.#random, protocol, place.number));
    this.#isFiled = place.isFiled ?? false;
    const { project, webSearch, body } = this.#outfit;
    this.#agent = createAgent(protocol, {
      baseUrl: "",
      model: this.#random.pick(MODELS),
      thread,
      apiKey: tenant.key,
      system: "You are a coding agent.",
      headers: { ...FRESH_CONNECTION, ...ownName },
      webSearch,
      body,
      dropsReasoning: this.#random.chance(0.5),
      stream,
      fetch: this.#link?.fetch,
    });
    const description = [
      protocol,
      this.#linkName,
      stream ? "streamed" : "not streamed",
      tenant.name,
      project,
      this.#thread,
    ].join(", ");
    this.#seen = {
      ...{ tenant: tenant.name, description, isSubAgent: agent !== undefined, allowed: RULES[project] },
      ...{ wantsVerdicts: "safeguards" in body, turnsBefore: world.evidence.turns.length },
      ...{ acknowledged: [], histories: [], underWay: true },
    };
    world.evidence.conversations.set(this.#name, this.#seen);
  }

  async play(): Promise<void> {
    const { isSubAgent } = this.#seen;
    const subAgents: Promise<void>[] = [];
    try {
      for (let run = 1; run <= (isSubAgent ? 1 : this.#world.habits.runs) && !this.#world.isOver(); run++) {
        if (!isSubAgent && this.#random.chance(SUB_AGENT_CHANCE)) subAgents.push(this.#subAgent(run).play());
        await this.#run(true);
        if (this.#random.chance(this.#world.habits.compact)) await this.#compact();
      }
      await this.#steering;
      // Whatever was acknowledged by now has to arrive within this run.
      await this.#run(false);
      if (this.#agent.protocol === "chat") await this.#lend();
    } catch (error) {
      if (error instanceof Stuck) this.#seen.stuck = error.message;
      else if (!(error instanceof Abandoned)) throw error;
    }
    await Promise.all([this.#steering, ...subAgents]);
    this.#link?.close();
    this.#seen.histories.push(this.#history());
    this.#seen.underWay = false;
  }

  /** It works beside its parent, with a history and an inbox of its own. */
  #subAgent(run: number): Session {
    const number = this.#place.number + run * SUB_AGENT_NUMBERS;
    const inherited = { protocol: this.#agent.protocol, outfit: this.#outfit, isFiled: this.#isFiled };
    return new Session(this.#world, { ...this.#place, ...inherited, number, agent: `agent-${run}` });
  }

  get #thread(): string {
    const { thread, agent } = this.#place;
    return agent === undefined ? thread : `${thread}/${agent}`;
  }

  #mark = (kind: Kind, number: number) => writeMark({ conversation: this.#name, kind, number });
  #history = () => readMarks(JSON.stringify(this.#agent.history));

  #prompt(): void {
    const text = `Do the work: ${this.#mark("prompt", ++this.#prompts)}`;
    const showsImage = !this.#world.cluster.isEarlierRelease && this.#random.chance(IMAGE_CHANCE);
    this.#agent.say(showsImage ? [text, { image: imageWith(this.#mark("image", this.#prompts)) }] : text);
  }

  async #run(mayBeSteered: boolean): Promise<void> {
    const agent = this.#agent;
    this.#prompt();
    for (let step = 0; step < MAX_STEPS; step++) {
      if (this.#random.chance(0.15)) agent.model = this.#random.pick(MODELS);
      const reply = await this.#persist(async () => {
        const reply = await this.#request(agent, () => agent.step());
        if (!reply.ok) this.#recover(reply);
        return reply;
      });
      if (mayBeSteered && this.#steered < MAX_STEERING && this.#random.chance(this.#world.habits.steer)) this.#steer();
      if (reply.calls.length === 0) return;
    }
    throw new Stuck(`a run had not ended after ${MAX_STEPS} turns`);
  }

  /** Codex keeps the finished items and asks again. Others throw the reply away, or their user types on. */
  #recover(reply: AgentReply): void {
    const agent = this.#agent;
    if (agent.history.length === agent.sent.length) return;
    if (this.#random.chance(0.3)) agent.history = [...agent.sent];
    else if (reply.calls.length === 0 && (agent.protocol !== "responses" || this.#random.chance(0.5))) this.#prompt();
  }

  async #compact(): Promise<void> {
    this.#seen.histories.push(this.#history());
    await this.#persist(() => this.#request(this.#agent, () => this.#agent.compact(), true));
  }

  /** Another tenant sends the same history as its own, and must get none of its state. */
  async #lend(): Promise<void> {
    const other = this.#world.tenants.find(({ name }) => name !== this.#seen.tenant);
    const headers = { ...FRESH_CONNECTION, "x-throughline-no-store": "1" };
    const copy = this.#agent.fork({ apiKey: other?.key, thread: `copy-of-${this.#name}`, headers });
    for (const message of copy.history) message.reasoning_content = undefined;
    copy.say(this.#mark("borrowed", 1));
    await this.#request(copy, () => copy.step());
  }

  async #persist(send: () => Promise<AgentReply>): Promise<AgentReply> {
    const deadline = Date.now() + STUCK_AFTER_MS;
    for (let failures = 0, refusals = 0; ; failures++) {
      const reply = await send();
      this.#hasWaited = false;
      if (reply.ok) return reply;
      if (this.#wasBarred(reply)) {
        this.#agent.model = this.#random.pick(MODELS);
        continue;
      }
      const isRefusal = reply.status >= 400 && reply.status < 500 && ![401, 429].includes(reply.status);
      if (isRefusal) refusals += 1;
      if (refusals >= STUCK_AFTER_REFUSALS || Date.now() > deadline) {
        throw new Stuck(`${this.#agent.model} answers ${reply.status}: ${reply.error?.message}`);
      }
      const seconds = /Waiting for .* try again in (\d+)s/.exec(reply.error?.message ?? "")?.[1];
      this.#hasWaited = seconds !== undefined;
      // A refusal has to go away on the model that gave it. A model that is out of accounts may be left.
      if (!isRefusal && !this.#hasWaited && this.#random.chance(0.3)) this.#agent.model = this.#random.pick(MODELS);
      await sleep(this.#hasWaited ? Number(seconds) * 1_000 : Math.min(1_000, 10 * 2 ** failures));
    }
  }

  #wasBarred = ({ status, request }: AgentReply) => status === 403 && isBarred(request.model, this.#seen.allowed);

  async #request(agent: Agent, send: () => Promise<AgentReply>, isCompaction = false): Promise<AgentReply> {
    const { cluster, chaos, evidence, habits } = this.#world;
    if (this.#world.isAbandoned()) throw new Abandoned();
    const stays = this.#linkName === "socket" && this.#node?.killed === false && this.#random.chance(0.9);
    const node = stays && this.#node ? this.#node : await cluster.pick(this.#random);
    this.#node = node;
    const leavesAt = this.#random.chance(habits.hangUp) ? this.#random.below(habits.hangUpWithin) : -1;
    let [events, left] = [0, false];
    // A rule has to hold for a thread, and for its sub-agents, even if a request no longer names the project.
    const isSilent = this.#isFiled && agent === this.#agent && this.#random.chance(0.5);
    const options: Partial<AgentOptions> = {
      baseUrl: node.url,
      headers: { ...agent.headers, "x-throughline-project": isSilent ? "" : this.#outfit.project },
      signal: AbortSignal.timeout(TURN_TIMEOUT_MS),
      onEvent(_, abort) {
        if (events++ === leavesAt) {
          left = true;
          abort();
        } else chaos.mayKill("event", node);
      },
      onItem: (item) => item.type === "call" && chaos.mayKill("call", node),
    };
    Object.assign(agent, options).replies = [];
    const marks = marksInBody(JSON.stringify(agent.history));
    const sent = { number: evidence.asks.length, conversation: this.#name, node: node.name, marks, isCompaction };
    const ask: Ask = { ...sent, cut: "under way" };
    evidence.asks.push(ask);
    const reply = await send();
    const excuse = left ? "disconnected" : node.killed ? "killed" : undefined;
    const isStoreDown = /^The (store|database)\b/.test(reply.error?.message ?? "");
    ask.cut = reply.ok ? undefined : (excuse ?? (isStoreDown ? "store down" : undefined));
    this.#settle(reply, excuse);
    if (reply.ok) chaos.countTurn();
    chaos.mayKill("ending", node);
    return reply;
  }

  /** Tells the link and the evidence how a request ended. */
  #settle(reply: AgentReply, excuse: Turn["excuse"]): void {
    const { terminals: endings, ok, error } = reply;
    this.#isFiled ||= ok;
    const forgotten = error?.code === "previous_response_not_found";
    const answer = readMarks(JSON.stringify(reply.items)).find(isAnswer);
    this.#link?.settle(ok ? { id: reply.id, output: reply.items.flatMap((item) => item.raw ?? []) } : undefined);
    if (forgotten) this.#link?.close();
    this.#world.evidence.turns.push({
      conversation: this.#name,
      endings,
      ok,
      excuse,
      error: error && `${reply.status} ${error.message}`,
      link: this.#linkName,
      continued: this.#link?.continued,
      forgotten,
      barred: this.#wasBarred(reply),
      waited: this.#hasWaited,
      judged: reply.raw.includes("not_flagged"),
      answered: answer && { history: readMarks(JSON.stringify(reply.request)), by: answer.number },
    });
  }

  /** Runs beside the agent's turns. One message at a time, so that their order of admission is known. */
  #steer(): void {
    const number = ++this.#steered;
    const random = createRandom(this.#world.seed, `${this.#name} steering ${number}`);
    const kind = random.chance(this.#world.habits.queue) ? "queue" : "steer";
    const entry = { id: `message-${number}`, text: `Also: ${this.#mark(kind, number)}`, delivery: kind };
    const post = () =>
      this.#world.cluster.api(
        random,
        `/api/threads/${encodeURIComponent(this.#thread)}/inbox`,
        () => entry,
        this.#agent.apiKey,
      );
    this.#steering = this.#steering
      .then(async () => {
        await sleep(random.below(60));
        this.#world.chaos.mayKill("acknowledgement", (await post()).node);
        this.#seen.acknowledged.push({ conversation: this.#name, kind, number });
        if (random.chance(0.2)) await post();
      })
      .catch((error) => {
        this.#seen.stuck ??= error.message;
      });
  }
}
