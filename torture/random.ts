import { hash } from "node:crypto";

export type Random = ReturnType<typeof createRandom>;

/** Each actor draws from a stream of its own, so that its choices do not depend on how the others are scheduled. */
export function createRandom(seed: number, actor: string) {
  let draws = 0;
  const next = () => hash("sha256", `${seed} ${actor} ${draws++}`, "buffer").readUInt32BE() / 2 ** 32;
  const below = (limit: number) => Math.floor(next() * limit);
  return {
    below,
    chance: (probability: number) => next() < probability,
    pick: <Choice>(choices: readonly Choice[]) => choices[below(choices.length)] as Choice,
  };
}
