import type { Config } from "../../config/schema.ts";
import type { Protocol } from "../../conversation/items.ts";
import type { TurnDetails } from "../../model/open-record.ts";
import type { ClientCodec } from "../../protocols/codec.ts";
import type { Recording } from "../../providers/recording.ts";
import { redactorFor } from "../../providers/redaction.ts";
import { drain } from "../../store/pacing.ts";
import { type CapturedReply, type CapturedRequest, captureLimits } from "../../store/records/capture.ts";
import type { TurnRecord } from "../../store/records/turn.ts";
import type { Store } from "../../store/store.ts";
import type { Body } from "../../wire/body.ts";
import type { Headers } from "../../wire/headers.ts";
import type { Log } from "../log.ts";
import { type BodyManifest, Parts } from "./parts.ts";
import { Redactor } from "./redact.ts";

/** While the store is slow, requests of this many bytes wait for it. Later turns go uncaptured. */
const MAX_WAITING_BYTES = 256 * 1024 * 1024;
/** Stands for a waiting turn's replies. */
const TURN_BYTES = 256 * 1024;
/** Pruning runs after each such share of the limit has been added, so that is how far a node can overshoot it. */
const PRUNE_AFTER_SHARE = 1 / 16;

/** A client's request, with any history that it named by id put in place. */
export interface ClientBody {
  readonly codec: Pick<ClientCodec, "protocol" | "historyKey">;
  readonly headers: Headers;
  readonly body: Body;
  readonly limits: Config["capture"];
}

export type RequestManifest = Pick<CapturedRequest, "protocol" | "url" | "headers"> & { readonly body: BodyManifest };

/** A capture with the keys of its parts in place of their texts. */
export interface Manifest {
  readonly client: RequestManifest;
  readonly attempts: readonly { readonly request: RequestManifest | null; readonly reply: CapturedReply | null }[];
  /** The position of the attempt that is compared with the turns before and after. */
  readonly compared: number;
}

export type CaptureStore = Pick<Store, "knownCaptureParts" | "saveCapture" | "pruneCaptures">;

/** Stores turns one at a time, after they have ended. Whatever goes wrong here costs a capture and nothing else. */
export class Capturer {
  readonly #store: CaptureStore;
  readonly #log: Log;
  #queue = Promise.resolve();
  #waitingBytes = 0;
  /** The first capture prunes, since an earlier process may have left the store at its limit. */
  #bytesSincePruning = Number.POSITIVE_INFINITY;
  #failing = false;

  constructor(store: CaptureStore, log: Log) {
    this.#store = store;
    this.#log = log;
  }

  add(turn: TurnRecord, calls: TurnDetails["calls"], client: ClientBody): void {
    const bytes = client.body.size + TURN_BYTES;
    if (this.#waitingBytes + bytes > MAX_WAITING_BYTES) {
      this.#failed(new Error("Too many turns are waiting for the store."));
      return;
    }
    this.#waitingBytes += bytes;
    this.#queue = this.#queue
      .then(() => this.#save(turn, calls, client))
      .catch((error) => this.#failed(error))
      .finally(() => {
        this.#waitingBytes -= bytes;
      });
  }

  /** Never rejects. */
  flush(): Promise<void> {
    return this.#queue;
  }

  #failed(error: unknown): void {
    if (!this.#failing) this.#log.warn("A turn could not be captured.", { error });
    this.#failing = true;
  }

  async #save(turn: TurnRecord, calls: TurnDetails["calls"], client: ClientBody): Promise<void> {
    const { id, tenant, thread, epoch, startedAt } = turn;
    if (thread === undefined || epoch === undefined) return;
    const { manifest, parts } = describe(turn, calls, client);
    const row = { turn: id, tenant, thread, epoch, at: Math.floor(startedAt), isMain: turn.purpose !== "side" };
    const save = async (lookUp: (keys: string[]) => Promise<string[]>) => {
      const fresh = await parts.fresh(lookUp);
      return this.#store.saveCapture({ ...row, manifest: JSON.stringify(manifest), keys: [...parts.keys], fresh });
    };
    let added = await save((keys) => this.#store.knownCaptureParts({ tenant, thread, keys }));
    if (added === "stale") added = await save(async () => []);
    this.#failing = false;

    this.#bytesSincePruning += added === "stale" ? 0 : added;
    if (this.#bytesSincePruning < client.limits.maxBytes * PRUNE_AFTER_SHARE) return;
    this.#bytesSincePruning = 0;
    await drain(() => this.#store.pruneCaptures(captureLimits(client.limits, startedAt)));
  }
}

function describe({ attempts }: TurnRecord, calls: TurnDetails["calls"], { codec, headers, body }: ClientBody) {
  const theirs = calls.flatMap(({ recording }) => recording?.request?.redact ?? []);
  const redactor = new Redactor([redactorFor("", headers), ...theirs]);
  const parts = new Parts(redactor);
  const members = { ...Object.fromEntries(body.members), ...(body.history && { [codec.historyKey]: body.history }) };
  const isOwn = ({ purpose, cause }: TurnRecord["attempts"][number]) => purpose === undefined && cause !== "summary";
  const answered = attempts.findIndex((attempt) => isOwn(attempt) && attempt.failure === undefined);
  const manifest: Manifest = {
    client: { protocol: codec.protocol, headers: redactor.headers(headers), body: parts.addBody(members) },
    attempts: calls.map(({ target, recording }) => describeAttempt(target.issuer.protocol, recording, parts, redactor)),
    compared: answered >= 0 ? answered : attempts.findLastIndex(isOwn),
  };
  return { manifest, parts };
}

function describeAttempt(protocol: Protocol, recording: Recording | undefined, parts: Parts, redactor: Redactor) {
  if (recording?.request === undefined) return { request: null, reply: null };
  const { url, headers, body } = recording.request;
  const request = { protocol, url: redactor.text(url), headers: redactor.headers(headers), body: parts.addBody(body) };
  if (recording.reply === undefined) return { request, reply: null };
  const { body: text, joined } = redactor.reply(recording.text);
  // No manifest shows it. It is there for forgetting, which has to find the reply by its words.
  parts.addText(joined);
  const { status, headers: replied } = recording.reply;
  const truncated = recording.truncated || undefined;
  return { request, reply: { status, headers: redactor.headers(replied), body: parts.addText(text), truncated } };
}
