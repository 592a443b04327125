import type { ComboRoute, ModelRoute, Route } from "./names.ts";
import type { Affinity } from "./query.ts";

export interface Candidate extends ModelRoute {
  /** The member taken in each combo on the way here: the thread's affinity, should this candidate answer. */
  readonly choices: Affinity;
  /** Whether the thread is already on it. */
  readonly sticky: boolean;
  /** Whether it is the first choice of a combo, put ahead of the member that the thread is on. */
  readonly returning?: boolean;
  /** Whether it is only a round-robin's turn that put it first. */
  readonly drawn?: boolean;
}

type Member = ComboRoute["members"][number];

export const comboKey = (combo: string): string => `combo ${combo}`;

/** Orders the members of combos. It remembers whose turn it is in each round-robin. */
export class Rotation {
  readonly #credits = new Map<string, Map<string, number>>();

  /**
   * A thread's own member comes first, whatever the strategy: moving would cost it its cache and its reasoning. Only if it
   * `mayReturn` does the first choice of a combo that asks for that go ahead. In a round-robin, that is the one it drew.
   */
  candidates(route: Route, affinity: Affinity, leading = true, mayReturn = false): Candidate[] {
    if (!("combo" in route)) return [{ ...route, choices: {}, sticky: true }];
    const [key, drawKey] = [comboKey(route.combo), `drew ${route.combo}`];
    const memberAt = (key: string) => route.members.find(({ name }) => name === affinity[key]);
    const kept = memberAt(key);
    const takesTurns = route.strategy === "round-robin";
    const drawn = takesTurns && kept === undefined ? this.#draw(route, leading) : undefined;
    const firstChoice = takesTurns ? memberAt(drawKey) : route.members[0];
    const returnsTo =
      route.returns && mayReturn && kept !== undefined && firstChoice !== kept ? firstChoice : undefined;
    const members = new Set([returnsTo, kept, drawn, ...route.members].filter((member) => member !== undefined));
    const draw = drawn && route.returns ? { [drawKey]: drawn.name } : {};
    return [...members].flatMap((member, place) =>
      this.candidates(member.route, affinity, leading && place === 0, mayReturn).map((candidate) => ({
        ...candidate,
        choices: { ...candidate.choices, ...draw, [key]: member.name },
        sticky: candidate.sticky && member === kept,
        returning: candidate.returning || member === returnsTo,
        drawn: candidate.drawn || member === drawn,
      })),
    );
  }

  /** Smooth weighted round-robin: weights of 2 and 1 give A B A, and never a long run of one member. */
  #draw({ combo, members }: ComboRoute, advance: boolean): Member | undefined {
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
