import type { ComboRoute, ModelRoute, Route } from "./names.ts";
import type { Affinity } from "./query.ts";

export interface Candidate extends ModelRoute {
  /** The member taken in each combo on the way here: the thread's affinity, should this candidate answer. */
  readonly choices: Affinity;
  /** Whether the thread is already on it. */
  readonly sticky: boolean;
}

/** Orders the members of combos. It remembers whose turn it is in each round-robin. */
export class Rotation {
  readonly #credits = new Map<string, Map<string, number>>();

  /** A thread's own member comes first, whatever the strategy: moving would cost it its cache and its reasoning. */
  candidates(route: Route, affinity: Affinity, leading = true): Candidate[] {
    if (!("combo" in route)) return [{ ...route, choices: {}, sticky: true }];
    const key = `combo ${route.combo}`;
    const kept = route.members.find(({ name }) => name === affinity[key]);
    const first = kept ?? (route.strategy === "round-robin" ? this.#draw(route, leading) : undefined);
    const members = first ? [first, ...route.members.filter((member) => member !== first)] : route.members;
    return members.flatMap((member, place) =>
      this.candidates(member.route, affinity, leading && place === 0).map((candidate) => ({
        ...candidate,
        choices: { ...candidate.choices, [key]: member.name },
        sticky: candidate.sticky && member === kept,
      })),
    );
  }

  /** Smooth weighted round-robin: weights of 2 and 1 give A B A, and never a long run of one member. */
  #draw({ combo, members }: ComboRoute, advance: boolean): ComboRoute["members"][number] | undefined {
    const credits = new Map(this.#credits.get(combo));
    const creditOf = (name: string) => credits.get(name) ?? 0;
    let total = 0;
    for (const { name, weight } of members) {
      credits.set(name, creditOf(name) + weight);
      total += weight;
    }
    const [best] = members.toSorted((a, b) => creditOf(b.name) - creditOf(a.name));
    if (best && advance) this.#credits.set(combo, credits.set(best.name, creditOf(best.name) - total));
    return best;
  }
}
