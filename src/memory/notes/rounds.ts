import type { ThreadKey } from "../../store/records/threads.ts";
import type { Progress } from "./distil.ts";

/** A model that fails this many stretches in a row would only spend tokens on the next. */
const MOST_GIVEN_UP = 2;

/** `ended` is set on the last progress of a round that had to stop before its last thread was done. */
export type Report<Key> = { readonly key: Key; readonly progress: Progress; readonly ended: boolean };

/** Distils threads in their order. `wait` says whether to ask again about a thread that another node has. */
export async function* distilRound<Key extends Pick<ThreadKey, "thread">>(
  keys: Iterable<Key>,
  next: (key: Key) => Promise<Progress>,
  wait: () => Promise<boolean>,
): AsyncGenerator<Report<Key>> {
  let givenUp = 0;
  for (const key of keys) {
    for (let goesOn = true; goesOn; ) {
      const progress = await next(key);
      if (progress.type === "noted") givenUp = 0;
      if (progress.type === "unusable" && progress.givenUp) givenUp++;
      const ended = progress.type === "spent" || progress.type === "down" || givenUp >= MOST_GIVEN_UP;
      yield { key, progress, ended };
      if (ended) return;
      goesOn = progress.type === "busy" ? await wait() : progress.type === "noted" || progress.type === "unusable";
    }
  }
}
