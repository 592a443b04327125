/** What one section adds to the map of the sections before it, which stays as it is. */
export class LayeredMap<Value> {
  readonly #own = new Map<string, Value>();
  readonly #below: LayeredMap<Value> | undefined;

  constructor(below?: LayeredMap<Value>) {
    this.#below = below;
  }

  get(key: string): Value | undefined {
    return this.#own.get(key) ?? this.#below?.get(key);
  }

  set(key: string, value: Value): void {
    this.#own.set(key, value);
  }
}
