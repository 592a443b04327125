import { LRUCache } from "lru-cache";
import type { Issuer } from "../../conversation/issuer.ts";
import { memoize } from "../../memo/memoize.ts";
import { type Mend, mendKey, parseMend } from "../../protocols/mends/mend.ts";
import { LESSON_MS, type Lesson, type NewLesson } from "../../store/records/lessons.ts";
import type { Store } from "../../store/store.ts";
import { digest } from "../../wire/digest.ts";
import { mayOmit } from "./omissions.ts";

/** What a mend is kept for. Every account of a destination meets the same rules. */
export const mendScope = memoize(
  ({ protocol, destination, model }: Issuer): string =>
    `mends:${digest(JSON.stringify([protocol, destination, model]))}`,
);

export function lessonOf(issuer: Issuer, learnt: Mend): NewLesson {
  const [scope, mend] = [mendScope(issuer), mendKey(learnt)];
  const id = Buffer.from(digest(scope + mend), "base64url").toString("hex", 0, 6);
  // The model's name is the client's text.
  return {
    id,
    scope,
    mend,
    provider: issuer.provider,
    model: issuer.model.toWellFormed().replaceAll("\0", "").slice(0, 200),
  };
}

const parsed = new LRUCache<string, Mend[]>({
  max: 1000,
  memoMethod(key) {
    const mend = parseMend(key);
    return mend === undefined || (mend.type === "omit" && !mayOmit(mend.path, mend.value)) ? [] : [mend];
  },
});

/** The stored mend, or none if this release does not know it or no repair could have asked for it. */
export const storedMend = (key: string): Mend[] => parsed.memo(key);

/** The lessons that hold for a thread which began at this time. */
export function lessonsFor(lessons: readonly Lesson[], scope: string, beganAt: number): Mend[] {
  const holds = (lesson: Lesson) => lesson.scope === scope && beganAt < lesson.learnedAt + LESSON_MS;
  return lessons.filter(holds).flatMap((lesson) => storedMend(lesson.mend));
}

/** Each tenant's lessons, read again only when their stamp has changed. */
export class LessonCache {
  readonly #store: Store;
  readonly #known = new LRUCache<string, { stamp: string; lessons: readonly Lesson[] }>({ max: 256 });

  constructor(store: Store) {
    this.#store = store;
  }

  async read(tenant: string, stamp: string): Promise<readonly Lesson[]> {
    const known = this.#known.get(tenant);
    if (known?.stamp === stamp) return known.lessons;
    const lessons = await this.#store.listLessons({ tenant });
    this.#known.set(tenant, { stamp, lessons });
    return lessons;
  }
}
