import { DAY_MS } from "./usage.ts";

/** After this long a new thread tries without a lesson, since the provider may have changed. */
export const LESSON_MS = 30 * DAY_MS;

/** A repair that was followed by success. It names fields and limits, and holds no conversation content. */
export interface NewLesson {
  readonly id: string;
  /** Stands for the protocol, destination and model that it holds for. */
  readonly scope: string;
  /** JSON that only the repairs read. */
  readonly mend: string;
  /** As they were called when it was learnt. */
  readonly provider: string;
  readonly model: string;
}

export interface Lesson extends NewLesson {
  readonly learnedAt: number;
}
