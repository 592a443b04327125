import { hasRoute } from "../config/projects.ts";
import type { Config } from "../config/schema.ts";
import type { Place } from "../memory/lines.ts";
import { distilNext } from "../memory/notes/distil.ts";
import { distilRound, groupOf } from "../memory/notes/rounds.ts";
import type { TurnObserver } from "../model/open-record.ts";
import { DAY_MS } from "../store/records/calendar.ts";
import type { ThreadKey } from "../store/records/threads.ts";
import type { TurnRecord } from "../store/records/turn.ts";
import { type DistilleryParts, distilleryOf } from "./distillery.ts";
import type { Services } from "./services.ts";

const EVERY_MS = 30_000;
/** After a round that the model or the daily limit cut short. */
const PAUSE_MS = 15 * 60_000;
/** Older threads wait for `memory distil`, so that naming a model does not start on a year of them unasked. */
const RECENT_MS = 7 * DAY_MS;

type Due = Place & { readonly revision?: number };

const nameOf = ({ tenant, thread }: ThreadKey) => `${tenant}\n${thread}`;

/** Distils, in the background, the threads that have gone idle or been compacted. Several nodes may do it at once. */
export class Distilling {
  readonly #parts: DistilleryParts & Pick<Services, "observer" | "config">;
  readonly #stopped = new AbortController();
  readonly #compacted = new Map<string, Due>();
  /** The revision at which each idle thread had nothing left to distil. */
  #finished = new Map<string, number>();
  #timer: NodeJS.Timeout | undefined;
  #round: Promise<void> | undefined;
  #pausedUntil = new Map<string, number>();
  #config: Config | undefined;

  constructor(parts: DistilleryParts & Pick<Services, "observer" | "config">) {
    this.#parts = parts;
    this.#later();
  }

  /** An observer for turns that also tells this job of each compaction. */
  watching(observer: TurnObserver): TurnObserver {
    return {
      started: (id, snapshot) => observer.started(id, snapshot),
      captures: (id) => observer.captures?.(id) ?? false,
      finished: (record, error, details) => {
        observer.finished(record, error, details);
        this.#noteTurn(record);
      },
    };
  }

  #noteTurn({ purpose, outcome, tenant, thread, project }: TurnRecord): void {
    if (purpose !== "compaction" || outcome !== "completed" || thread === undefined || !this.#isOn()) return;
    this.#compacted.set(nameOf({ tenant, thread }), { tenant, thread, project: project ?? null });
    this.#begin();
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    clearTimeout(this.#timer);
    await this.#round;
  }

  #isOn(): boolean {
    const config = this.#parts.config.current();
    return config.memory.enabled && hasRoute(config, "notes") && !this.#stopped.signal.aborted;
  }

  #later(): void {
    if (this.#stopped.signal.aborted) return;
    const ms = Math.min(EVERY_MS, Math.max(100, this.#parts.config.current().memory.notes.idleMs));
    this.#timer = setTimeout(() => this.#begin(), ms).unref();
  }

  #begin(): void {
    clearTimeout(this.#timer);
    this.#round ??= this.#run()
      .catch((error) => this.#parts.observer.log.warn("Notes could not be distilled.", { error }))
      .finally(() => {
        this.#round = undefined;
        // A compaction that ended during the round has not had its turn.
        if (this.#compacted.size > 0 && this.#isOn()) this.#begin();
        else this.#later();
      });
  }

  async #run(): Promise<void> {
    if (!this.#isOn()) return;
    const { now, observer } = this.#parts;
    const distillery = distilleryOf(this.#parts);
    const next = ({ tenant, thread }: Due) => distilNext(distillery, { tenant, thread }, this.#stopped.signal);
    for await (const { key, progress, halts } of distilRound(await this.#due(), next, async () => false)) {
      if (!this.#isOn()) return;
      const { tenant, thread, revision } = key;
      const isFinished = progress.type === "done" || progress.type === "not_allowed";
      if (isFinished && revision !== undefined) this.#finished.set(nameOf(key), revision);
      // The reason is left out, since a provider's error may quote the conversation.
      if (progress.type === "unusable" && progress.givenUp) {
        observer.log.warn("A stretch got no usable notes. `memory distil --retry` tries again.", { tenant, thread });
      }
      if (!halts) continue;
      this.#pausedUntil.set(groupOf(key), now() + PAUSE_MS);
      const why = progress.type === "spent" ? "memory.notes.dailyTokens is used up" : "the notes model is failing";
      observer.log.warn(`Distilling pauses, because ${why}.`, { tenant, thread });
    }
  }

  async #due(): Promise<Due[]> {
    const { store, now } = this.#parts;
    const config = this.#parts.config.current();
    const compacted = [...this.#compacted.values()];
    this.#compacted.clear();
    const idle = await store.threadsIdle({ since: now() - RECENT_MS, until: now() - config.memory.notes.idleMs });
    // Other settings may allow or mend what the last ones did not.
    const isSame = config === this.#config;
    this.#config = config;
    const recent = new Set(isSame ? idle.map(nameOf) : []);
    this.#finished = new Map([...this.#finished].filter(([name]) => recent.has(name)));
    this.#pausedUntil = new Map([...this.#pausedUntil].filter(([, until]) => isSame && until > now()));
    const due = [...idle.filter((key) => this.#finished.get(nameOf(key)) !== key.revision), ...compacted];
    return due.filter((key) => !this.#pausedUntil.has(groupOf(key)));
  }
}
