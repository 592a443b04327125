import type { Config } from "../../config/schema.ts";
import type { Failure } from "../../conversation/failure.ts";
import type { Issuer } from "../../conversation/issuer.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import type { EncodedRequest, UpstreamCodec } from "../../protocols/codec.ts";
import { describeMend, type Mend, mendKey, rewritesPrefix } from "../../protocols/mends/mend.ts";
import { mended } from "../../protocols/mends/mended.ts";
import type { Target } from "../../providers/target.ts";
import type { Lesson, NewLesson } from "../../store/records/lessons.ts";
import type { Headers } from "../../wire/headers.ts";
import { writeJson } from "../../wire/json-write.ts";
import { lessonOf, lessonsFor, mendScope, storedMend } from "./lessons.ts";
import { proposeRepair } from "./propose.ts";
import { Refusal, type Repair } from "./refusal.ts";

const MAX_REPAIRS = 4;

/** What is known beforehand, and where to put what is found out. */
export interface MendMemory {
  readonly lessons: readonly Lesson[];
  learn(lessons: readonly NewLesson[]): void;
  /** When the thread began, or the job. */
  readonly beganAt: number;
  /** Absent for a job, which has no prefix to keep. */
  readonly thread?: {
    /** The keys of the mends that the thread's requests have had. */
    pinned(scope: string): Iterable<string>;
    pin(scope: string, keys: readonly string[]): void;
    /** Whether its history holds a reply from this scope. */
    hasUsed(scope: string): boolean;
  };
}

/** How one model is written for. */
interface Manner {
  readonly known: readonly Mend[];
  readonly repairs: (Repair & { readonly refusal: string })[];
  /** Those that the thread is to keep, but does not hold yet. */
  unpinned: Mend[];
  codec: UpstreamCodec;
}

/**
 * The mends of one turn or job: those of the quirk table, the tenant's lessons, and its own repairs.
 *
 * One that rewrites the prefix joins a thread only with its first request to a model, or when that thread is refused. It
 * is then pinned to the thread for good. So neither a new release nor a lesson changes what a running thread has sent.
 */
export class Mending {
  readonly #config: Config;
  readonly #memory: MendMemory;
  readonly #manners = new Map<string, Manner>();
  readonly #learnt = new Set<Repair>();
  #repairsLeft = MAX_REPAIRS;

  constructor(config: Config, memory: MendMemory) {
    this.#config = config;
    this.#memory = memory;
  }

  /** The codec to build a request for this target with. */
  codecFor(target: Target): UpstreamCodec {
    return this.#mannerOf(target).codec;
  }

  /** In words, for the record of an attempt. */
  repairsFor({ issuer }: Target): string[] | undefined {
    const repairs = this.#manners.get(mendScope(issuer))?.repairs ?? [];
    return repairs.length === 0 ? undefined : repairs.map(({ mends }) => mends.map(describeMend).join("; "));
  }

  /** True if the next request for this target will differ in what the refusal complains of. */
  repair(target: Target, sent: { request: ModelRequest; encoded: EncodedRequest; headers: Headers }, failure: Failure) {
    // A body that no codec wrote, such as a request for embeddings, holds no history.
    const { layout } = target.codec;
    if (this.#repairsLeft <= 0 || !this.#mayRepair(target.issuer) || !(layout.history in sent.encoded.body))
      return false;
    const manner = this.#mannerOf(target);
    const codecWith = (repairs: readonly Repair[]) =>
      mended(target.codec, [...manner.known, ...repairs.flatMap(({ mends }) => mends)]);
    let refused: string | undefined;
    const changesRequest = (repair: Repair) => {
      refused ??= outcomeOf(manner.codec, sent);
      return outcomeOf(codecWith([...manner.repairs, repair]), sent) !== refused;
    };
    const repair = proposeRepair(new Refusal(failure, sent.request, sent.encoded, layout), changesRequest);
    if (repair === undefined) return false;

    this.#repairsLeft--;
    const last = manner.repairs.at(-1);
    if (last?.refusal === failure.message && wasInVain(last, repair)) manner.repairs.pop();
    manner.repairs.push({ ...repair, refusal: failure.message });
    manner.codec = codecWith(manner.repairs);
    return true;
  }

  /** The target has taken a request, so what was repaired for it is a lesson. */
  succeeded({ issuer }: Target): void {
    const repairs = this.#manners.get(mendScope(issuer))?.repairs ?? [];
    const fresh = repairs.filter((repair) => repair.holdsFor === "model" && !this.#learnt.has(repair));
    if (fresh.length === 0) return;
    for (const repair of fresh) this.#learnt.add(repair);
    this.#memory.learn(fresh.flatMap(({ mends }) => mends.map((mend) => lessonOf(issuer, mend))));
  }

  /** The target has taken the thread's own history, which must be written in the same way from now on. */
  pin({ issuer }: Target): void {
    const scope = mendScope(issuer);
    const manner = this.#manners.get(scope);
    if (manner === undefined) return;
    const repaired = manner.repairs.flatMap(({ mends, holdsFor }) =>
      mends.filter((mend) => holdsFor === "thread" || rewritesPrefix(mend)),
    );
    // The provider's count of the input is true of this request alone.
    const lasting = repaired.map((mend): Mend => (mend.type === "window" ? { ...mend, input: undefined } : mend));
    const keys = [...manner.unpinned, ...lasting].map(mendKey);
    manner.unpinned = [];
    if (keys.length > 0) this.#memory.thread?.pin(scope, keys);
  }

  #mayRepair({ provider }: Issuer): boolean {
    return this.#config.providers.get(provider)?.repair ?? true;
  }

  #mannerOf({ issuer, codec, mends }: Target): Manner {
    const scope = mendScope(issuer);
    const existing = this.#manners.get(scope);
    if (existing !== undefined) return existing;

    const { lessons, beganAt, thread } = this.#memory;
    const offered = [...mends, ...(this.#mayRepair(issuer) ? lessonsFor(lessons, scope, beganAt) : [])];
    const pinned = new Set(thread?.pinned(scope));
    const newcomers = offered.filter((mend) => rewritesPrefix(mend) && !pinned.has(mendKey(mend)));
    const unpinned = newcomers.length > 0 && thread?.hasUsed(scope) ? [] : newcomers;
    // The table's own may be mends that no repair would be trusted with.
    const fromTable = (key: string) => mends.find((mend) => mendKey(mend) === key);
    const kept = [...pinned].flatMap((key) => fromTable(key) ?? storedMend(key));
    const known = [...offered.filter((mend) => !rewritesPrefix(mend)), ...kept, ...unpinned];
    const manner = { known, repairs: [], unpinned, codec: mended(codec, known) };
    this.#manners.set(scope, manner);
    return manner;
  }
}

/** All that a codec decides about a request. Whether it may end in the model's text is decided before it is encoded. */
function outcomeOf(codec: UpstreamCodec, { request, headers }: { request: ModelRequest; headers: Headers }): string {
  const encoded = codec.encode(request, request.wire === undefined ? {} : headers);
  const last = request.items.at(-1);
  const isPrefill = request.wire === undefined && last?.type === "message" && last.role === "assistant";
  return `${isPrefill && codec.capabilities.prefill} ${JSON.stringify(encoded.headers)} ${writeJson(encoded.body)}`;
}

/** A repair that took something away, and left the refusal as it was, is undone. A field may stand in two places, though. */
function wasInVain({ mends: [last] }: Repair, { mends: [next] }: Repair): boolean {
  return last?.type === "forced_tool" || (last?.type === "omit" && next?.type !== "omit");
}
