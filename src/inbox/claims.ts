/**
 * Which entries the running turns of this process are delivering, and where. Only the store decides who adopts an entry;
 * a claim spares a second request from sending one to the model, and then failing at its commit.
 */
export class Claims {
  readonly #claims = new Map<string, { place: string; holders: number }>();

  /** Returns a function that gives the claim up, or nothing if the entry is claimed for another place. */
  take(entry: string, place: string): (() => void) | undefined {
    const claim = this.#claims.get(entry) ?? { place, holders: 0 };
    if (claim.place !== place) return undefined;
    claim.holders++;
    this.#claims.set(entry, claim);
    return () => {
      if (--claim.holders === 0) this.#claims.delete(entry);
    };
  }
}
