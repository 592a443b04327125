import { LRUCache } from "lru-cache";
import { type Item, isFromModel } from "../conversation/items.ts";
import type { ClientRequest } from "../conversation/request.ts";
import { mintToken } from "../conversation/tokens.ts";
import { TRAITS } from "../protocols/traits.ts";
import type { ThreadEntrance, ThreadSnapshot } from "../store/operations/threads.ts";
import type { InboxEntry, ThreadKey, ThreadRecord } from "../store/records/threads.ts";
import { DAY_MS } from "../store/records/usage.ts";
import type { Store } from "../store/store.ts";
import { type Headers, header } from "../wire/headers.ts";
import { entryOf } from "./entry.ts";
import { joinedKeys, splitJoined } from "./joined-text.ts";
import { type History, type Keying, keyed } from "./keys.ts";
import { findOrigin, type Origin } from "./origin.ts";
import { keysToLookUp } from "./replay.ts";
import { applySplices, fitSplices, type Splice, spliceOf } from "./splices.ts";
import { declaredThread, NO_STORE_HEADER, runOf, storable } from "./thread-id.ts";
import { ThreadState } from "./thread-state.ts";
import { Transaction } from "./transaction.ts";

const CACHE_THREADS = 2048;
const CACHE_BYTES = 96 * 1024 * 1024;
/** A request that loses the race for its thread's inbox this many times goes on without the steering in it. */
const TAKEOVER_TRIES = 5;

type Filed = Pick<ThreadRecord, "project" | "keyId">;

/** Under which project and client key a request's thread belongs. Both throw if no one project can hold its content. */
export interface Filing {
  ofNew(parent: ThreadRecord | undefined): Filed;
  ofKnown(thread: ThreadRecord): Filed;
}

export interface Arrival {
  readonly tenant: string;
  readonly headers: Headers;
  readonly client: ClientRequest;
  readonly signal: AbortSignal;
  /** The gateway tools of a thread that begins now. */
  readonly offer: Pick<ThreadRecord, "tools" | "recall">;
  readonly filing: Filing;
  /** The id of the launch that the agent belongs to. */
  readonly launch?: string;
  /** What to list a thread under, given its history. */
  title(history: History): string | undefined;
}

/** The inbox as a request found it. */
interface Inbox {
  /** Marks the inbox entries that this request has taken, so that no other request delivers them. */
  readonly holder: string;
  readonly pending: readonly InboxEntry[];
  /** All the thread's splices. They may have been read after `pending`, and show that one of its entries is delivered. */
  readonly splices: readonly Splice[];
}

/** A request, joined to its thread. */
export interface Joined {
  readonly transaction: Transaction;
  /** The client's history, without splices. */
  readonly history: History;
  /** Goes on to give keys to the reply's items. */
  readonly keying: Keying;
  /** The splices that belong in this history. */
  readonly splices: readonly Splice[];
  readonly inbox: Inbox;
  /** Undefined for a side request. */
  readonly run: string | undefined;
}

/** Finds each request's thread, and keeps the state of recent threads at hand. */
export class Threads {
  readonly #store: Store;
  readonly #now: () => number;
  readonly #states = new LRUCache<string, ThreadState>({
    max: CACHE_THREADS,
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ size }) => size,
  });

  constructor(store: Store, now: () => number) {
    this.#store = store;
    this.#now = now;
  }

  async join(arrival: Arrival): Promise<Joined> {
    const { tenant, headers, client } = arrival;
    const { joinsText } = TRAITS[client.protocol];
    const declared = declaredThread(headers, client.hints);
    const items = joinsText ? await this.#split(tenant, declared?.id, client.request.items) : client.request.items;
    const { history, keying } = keyed(items);
    let search: Promise<Origin> | undefined;
    const origin = () => (search ??= findOrigin(this.#store, tenant, history));
    const thread = declared?.id ?? (await origin()).thread ?? `thread_${mintToken()}`;
    const key = { tenant, thread };
    const run = client.hints.purpose === "turn" ? runOf(history, client.hints) : undefined;

    const inheritance = async () => this.#inheritance(arrival, history, (await origin()).thread, declared?.parent);
    const snapshot = await this.#refile(arrival, key, await this.#enter(arrival, key, history, run, inheritance));
    const unknown = (await search)?.unknown ?? [];
    const found = this.#remember(key, snapshot);
    // `findOrigin` ran before the snapshot was taken. The keys that it missed are surely still unknown only if nothing
    // has been committed to the thread.
    if (found.record.revision === 0) found.learn(found.entries, unknown, [], this.#now());
    const { state, fit, inbox } = await this.#takeInbox(arrival, key, history, found, snapshot.pending);

    const transaction = new Transaction(this.#store, state, this.#now);
    transaction.confirmSplices(fit.confirmed);
    await transaction.load(keysToLookUp(applySplices(history, fit.holding), headers));
    if (joinsText) await transaction.load([joinedKeys(client.request.items).filter(Boolean)]);
    // A title or a classifier may open with the thread's own words, but has no prefix of the thread's to keep.
    const isApart = client.hints.purpose === "side" && !items.some(isFromModel);
    const splices = isApart ? fit.holding.filter(({ kind }) => kind !== "brief" && kind !== "hand_off") : fit.holding;
    return { transaction, history, keying, splices, inbox, run };
  }

  /** Takes over the pending entries, and those whose reply this history shows to be lost. Mostly there are none. */
  async #takeInbox(
    { client, signal }: Arrival,
    key: ThreadKey,
    history: History,
    state: ThreadState,
    pending: Inbox["pending"],
  ) {
    const holder = mintToken();
    let fit = fitSplices(history, state.splices);
    let isDue = client.hints.purpose !== "side" && (pending.length > 0 || fit.undelivered.length > 0);
    for (let tries = 0; isDue && tries < TAKEOVER_TRIES; tries++) {
      // A client that has left may have asked again and got a reply. This older history would make that reply look lost.
      signal.throwIfAborted();
      const takeover = { ...key, holder, undelivered: fit.undelivered, known: state.known };
      const { taken, snapshot } = await this.#store.takeInbox(takeover);
      if (snapshot === undefined) break;
      state = this.#remember(key, { ...snapshot, known: state });
      fit = fitSplices(history, state.splices);
      pending = snapshot.pending;
      isDue = !taken;
    }
    return { state, fit, inbox: { holder, pending, splices: state.splices } };
  }

  #cached({ tenant, thread }: ThreadKey): ThreadState | undefined {
    const state = this.#states.get(`${tenant}\n${thread}`);
    // A state is dropped after a day, so that its ledger entries are looked up again, which puts off their expiry.
    return state !== undefined && state.loadedAt > this.#now() - DAY_MS ? state : undefined;
  }

  #remember(key: ThreadKey, { known, ...snapshot }: ThreadSnapshot & { known?: ThreadState }): ThreadState {
    let state = known ?? this.#cached(key);
    if (state?.record.epoch === snapshot.record.epoch) state.refresh(snapshot);
    else state = new ThreadState(snapshot, this.#now());
    // Set anew, so that the cache sees how much it has grown.
    this.#states.delete(`${key.tenant}\n${key.thread}`);
    this.#states.set(`${key.tenant}\n${key.thread}`, state);
    return state;
  }

  /** One read, unless the thread or its run is new. */
  async #enter(
    arrival: Arrival,
    key: ThreadKey,
    history: History,
    run: string | undefined,
    inheritance: () => Promise<Inheritance>,
  ) {
    const { headers, client } = arrival;
    const state = this.#cached(key);
    const known = state?.known;
    const noStore = /^(1|true)$/i.test(header(headers, NO_STORE_HEADER) ?? "");
    const isCurrent = ({ record }: Pick<ThreadSnapshot, "record">) =>
      (record.noStore || !noStore) && (run === undefined || (record.running && record.runId === run));

    let exists = state !== undefined;
    if (state === undefined ? history.items.some(isFromModel) : isCurrent(state)) {
      const snapshot = await this.#store.readThread({ ...key, known });
      if (snapshot !== undefined && isCurrent(snapshot)) return { ...snapshot, known: state };
      exists = snapshot !== undefined;
    }
    const snapshot = await this.#store.enterThread({
      ...key,
      ...(exists ? orphan(arrival) : await inheritance()),
      known,
      epoch: mintToken(),
      protocol: client.protocol,
      directory: storable(client.hints.workingDirectory),
      prompt: run === undefined || noStore ? null : storable(arrival.title(history)),
      runId: run ?? null,
      launch: arrival.launch,
      noStore,
      at: this.#now(),
    });
    return { ...snapshot, known: state };
  }

  async #refile({ filing }: Arrival, key: ThreadKey, snapshot: ThreadSnapshot & { known?: ThreadState }) {
    const { record } = snapshot;
    const { project, keyId } = filing.ofKnown(record);
    if (project === record.project && keyId === record.keyId) return snapshot;
    const refiled = await this.#store.refileThread({ ...key, project, keyId });
    // The thread has just been deleted. This turn still answers, within the limits that it came under.
    return refiled ?? { ...snapshot, record: { ...record, project, keyId } };
  }

  /** A new thread whose history holds another's replies is a fork of it, and takes over what is anchored there. */
  async #inheritance(
    arrival: Arrival,
    history: History,
    source?: string,
    declaredParent?: string,
  ): Promise<Inheritance> {
    const { tenant } = arrival;
    const thread = source ?? declaredParent;
    const parent = thread === undefined ? undefined : await this.#store.readThread({ tenant, thread });
    if (parent === undefined) return orphan(arrival);
    const { id, recall, tools, affinity } = parent.record;
    const filed = arrival.filing.ofNew(parent.record);
    // A sub-agent that starts afresh shares no history, even if its first message happens to be the same.
    if (source === undefined) return { ...orphan(arrival), ...filed, parent: id, affinity };
    const { holding } = fitSplices(history, parent.state?.splices.map(spliceOf) ?? []);
    return { ...filed, parent: id, recall, tools, affinity, inherited: holding.map((splice) => splice.id) };
  }

  async #split(tenant: string, thread: string | undefined, items: readonly Item[]): Promise<readonly Item[]> {
    const cached = thread === undefined ? undefined : this.#cached({ tenant, thread })?.entries;
    const joined = joinedKeys(items);
    const keys = joined.filter((key) => key !== "" && !cached?.has(key));
    const rows = keys.length === 0 ? [] : await this.#store.lookUpLedger({ tenant, thread: thread ?? "", keys });
    const found = new Map(rows.map((row) => [row.key, entryOf(row)]));
    return splitJoined(items, joined, { get: (key) => found.get(key) ?? cached?.get(key) ?? undefined });
  }
}

type Inheritance = Pick<ThreadEntrance, "parent" | "project" | "keyId" | "recall" | "tools" | "affinity" | "inherited">;

const orphan = ({ offer, filing }: Arrival): Inheritance => ({
  ...offer,
  ...filing.ofNew(undefined),
  parent: null,
  affinity: {},
  inherited: [],
});
