import type { Config } from "../config/schema.ts";
import { FailureError, type FailureKind, failureOf } from "../conversation/failure.ts";
import { mintToken } from "../conversation/tokens.ts";
import { Unsuitable } from "../model/call.ts";
import { EMBEDDED_CHARACTERS, type Embedder, embed, embedderFor, embeddersOf } from "../model/embed.ts";
import type { Jobs, Source } from "../model/jobs.ts";
import type { Observer } from "../observe/observer.ts";
import { patiently } from "../store/patience.ts";
import type { Store } from "../store/store.ts";

const LOOK_EVERY_MS = 5_000;
/** New messages are found by their ids. This catches one that committed late, and a key whose limits have changed. */
const LOOK_AT_ALL_MS = 3_600_000;
const LONGEST_WAIT_MS = 300_000;
const LEASE_MS = 30_000;
/** Few enough that a query which queues behind them at a local server does not wait long. */
const BATCH = 16;
const SHORTEST_TEXT = 100;
const REFUSED = new Float32Array(0);

/** Failures that one text may have caused. llama.cpp answers 500 to a text that is too long. */
const MAY_BE_THE_TEXT: readonly FailureKind[] = ["invalid_request", "too_large", "context_overflow", "provider_error"];

interface Parts {
  readonly store: Store;
  readonly jobs: Jobs;
  readonly observer: Pick<Observer, "log">;
  current(): { readonly config: Config };
  now(): number;
}

/** A thread with messages that its embedder has yet to see. */
interface Backlog {
  readonly source: Required<Source>;
  readonly embedder: Embedder;
  readonly messages: number;
}

const namesEmbedder = ({ memory, routes, projects }: Config) =>
  memory.enabled && [routes, ...projects.map((rule) => rule.routes)].some(({ embeddings }) => embeddings !== undefined);

/** Gives stored messages their vectors, in the background. No turn waits for it, and only one node does it at a time. */
export class Embedding {
  readonly #parts: Parts;
  readonly #holder = mintToken();
  readonly #stopped = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  /** Every memory up to `id` is dealt with, for as long as the config and the lengths of its models' vectors stay. */
  #done: { id: number; config: Config; lengths: string; expiresAt: number } | undefined;
  #retry: { config: Config; at: number; waitMs: number } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  start(): void {
    this.#timer = setInterval(() => void this.catchUp(), LOOK_EVERY_MS).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    this.#stopped.abort(new FailureError({ kind: "cancelled", message: "The gateway is stopping." }));
    await this.#running;
  }

  /** How many of a tenant's messages are still to be embedded. Those that may go to no embedder do not count. */
  async unindexed(tenant: string): Promise<number> {
    const { config } = this.#parts.current();
    const backlog = namesEmbedder(config) ? await this.#backlog(config, { tenant, after: 0 }) : [];
    if (backlog.length > 0 && this.#timer !== undefined && this.#running === undefined) {
      this.#done = undefined;
      void this.catchUp();
    }
    return backlog.reduce((sum, { messages }) => sum + messages, 0);
  }

  /** Embeds what is due now. Never rejects. */
  catchUp(): Promise<void> {
    const { current, now, observer } = this.#parts;
    const { config } = current();
    const retry = this.#retry?.config === config ? this.#retry : undefined;
    if (!namesEmbedder(config) || this.#stopped.signal.aborted || (retry && now() < retry.at)) return Promise.resolve();
    const failed = (error: unknown) => {
      if (this.#stopped.signal.aborted) return;
      const waitMs = Math.min(retry ? 2 * retry.waitMs : 1_000, LONGEST_WAIT_MS);
      this.#retry = { config, at: now() + waitMs, waitMs };
      // A provider's own words may quote the text.
      const { kind, upstream } = failureOf(error);
      const cause = {
        failure: kind,
        status: upstream?.status,
        error: error instanceof FailureError ? undefined : error,
      };
      if (!retry)
        observer.log.warn("Messages could not be embedded, and are found by their words until they are.", cause);
    };
    this.#running ??= this.#sweep(config)
      .catch(failed)
      .finally(() => {
        this.#running = undefined;
      });
    return this.#running;
  }

  async #sweep(config: Config): Promise<void> {
    const { store, now } = this.#parts;
    const lengths = String([...embeddersOf(config).values()].map(({ dimensions }) => dimensions));
    const before = this.#done;
    const holds = before?.config === config && before.lengths === lengths && now() < before.expiresAt;
    const done = holds ? before : { id: 0, config, lengths, expiresAt: now() + LOOK_AT_ALL_MS };
    const id = await store.lastMemoryId();
    const backlog = id === done.id ? [] : await this.#backlog(config, { after: done.id });
    if (backlog.length > 0 && !(await this.#underLease((isHeld) => this.#workOff(config, backlog, isHeld)))) return;
    this.#done = { ...done, id };
    this.#retry = undefined;
  }

  async #backlog(config: Config, range: { tenant?: string; after: number }): Promise<Backlog[]> {
    const { store, jobs } = this.#parts;
    const backlog: Backlog[] = [];
    for (const { model, dimensions, messages, ...source } of await store.countVectors(range)) {
      const embedder = embedderFor(config, source.project);
      if (embedder === undefined) continue;
      const isCurrent = model === embedder.model && [0, embedder.dimensions ?? dimensions].includes(dimensions);
      if (!isCurrent && (await jobs.plan("embeddings", source))) backlog.push({ source, embedder, messages });
    }
    return backlog;
  }

  /** Resolves to whether `work` ran to its end under the lease. */
  async #underLease(work: (isHeld: () => boolean) => Promise<void>): Promise<boolean> {
    const { store, now } = this.#parts;
    const lease = (ms: number) => store.leaseEmbedding({ holder: this.#holder, now: now(), until: now() + ms });
    let held = await lease(LEASE_MS);
    if (!held) return false;
    const renewal = setInterval(async () => {
      if (!(await lease(LEASE_MS).catch(() => false))) held = false;
    }, LEASE_MS / 3).unref();
    try {
      await work(() => held);
      return held;
    } finally {
      clearInterval(renewal);
      await lease(0);
    }
  }

  /** A thread or a model that fails does not keep the others waiting. The first failure is thrown at the end. */
  async #workOff(config: Config, backlog: readonly Backlog[], isHeld: () => boolean): Promise<void> {
    const { store, current } = this.#parts;
    const isWanted = () => isHeld() && current().config === config && !this.#stopped.signal.aborted;
    const down = new Set<Embedder>();
    const errors: unknown[] = [];
    for (const { source, embedder } of backlog) {
      try {
        while (isWanted() && !down.has(embedder)) {
          const { model, dimensions } = embedder;
          const wanted = { scope: source, model, dimensions, limit: BATCH, characters: EMBEDDED_CHARACTERS };
          const messages = await store.messagesToEmbed(wanted);
          if (messages.length === 0 || !(await this.#embed(source, embedder, messages))) break;
        }
      } catch (error) {
        errors.push(error);
        // These two come from the limits of one thread's key.
        if (!(error instanceof Unsuitable) && failureOf(error).code !== "daily_cap") down.add(embedder);
      }
    }
    if (errors.length > 0) throw errors[0];
  }

  /**
   * Embeds and saves a batch, and resolves to false if its thread may no longer go to the embedder. If an embedder that
   * works refuses the batch, the texts are sent one by one, and a text that is still refused is shortened, then given up.
   */
  async #embed(
    source: Source,
    embedder: Embedder,
    messages: readonly { id: number; text: string }[],
  ): Promise<boolean> {
    const { store, jobs } = this.#parts;
    const ask = (texts: readonly string[]) =>
      jobs.run("embeddings", source, this.#stopped.signal, (job) => embed(embedder, texts, "document", job));
    let vectors: Float32Array[] | undefined;
    try {
      vectors = await ask(messages.map(({ text }) => text));
    } catch (error) {
      if (!MAY_BE_THE_TEXT.includes(failureOf(error).kind)) throw error;
      // This throws too, unless the texts were at fault.
      await ask(["Hello."]);
      const smaller = messages.length > 1 ? messages : messages.flatMap(shortened);
      for (const message of smaller) if (!(await this.#embed(source, embedder, [message]))) return false;
      if (smaller.length > 0) return true;
      vectors = [REFUSED];
    }
    if (vectors === undefined) return false;
    const saved = messages.map(({ id }, at) => ({ id, vector: vectors[at] ?? REFUSED }));
    await patiently(() => store.saveVectors({ model: embedder.model, vectors: saved }), this.#stopped.signal);
    return true;
  }
}

const shortened = ({ id, text }: { id: number; text: string }) =>
  text.length < 2 * SHORTEST_TEXT ? [] : [{ id, text: text.slice(0, text.length >> 1) }];
