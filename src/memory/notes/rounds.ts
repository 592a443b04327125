import type { Place } from "../lines.ts";
import type { Progress } from "./distil.ts";

/** A model that fails this many stretches in a row would only spend tokens on the next. */
const MOST_GIVEN_UP = 2;

export interface Report<Key> {
  readonly key: Key;
  readonly progress: Progress;
  /** The round leaves out the rest of this project, or of all if the day's tokens are spent. */
  readonly halts: boolean;
}

/** Each project may have a model of its own, so one's trouble does not hold up another. */
export const groupOf = ({ tenant, project }: Place): string => JSON.stringify([tenant, project]);

/** Distils threads in their order. `wait` says whether to ask again about a thread that another node has. */
export async function* distilRound<Key extends Place>(
  keys: Iterable<Key>,
  next: (key: Key) => Promise<Progress>,
  wait: () => Promise<boolean>,
): AsyncGenerator<Report<Key>> {
  const givenUp = new Map<string, number>();
  const halted = new Set<string>();
  for (const key of keys) {
    const group = groupOf(key);
    for (let goesOn = true; goesOn && !halted.has(group); ) {
      const progress = await next(key);
      if (progress.type === "noted") givenUp.delete(group);
      if (progress.type === "unusable" && progress.givenUp) givenUp.set(group, (givenUp.get(group) ?? 0) + 1);
      const halts = progress.type === "spent" || progress.type === "down" || givenUp.get(group) === MOST_GIVEN_UP;
      yield { key, progress, halts };
      if (progress.type === "spent") return;
      if (halts) halted.add(group);
      goesOn = progress.type === "busy" ? await wait() : progress.type === "noted" || progress.type === "unusable";
    }
  }
}
