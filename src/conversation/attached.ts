/** Its constructor returns the object that it is given, so a subclass's private field lands on that object. */
class Host {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: that is its purpose.
    return object;
  }
}

class Attachments extends Host {
  /** Each `Attached` that has a value here, followed by that value. */
  #pairs: unknown[] = [];

  static of(object: object): unknown[] | undefined {
    return #pairs in object ? object.#pairs : undefined;
  }

  static add(object: object, owner: object, value: unknown): void {
    const host = #pairs in object ? object : new Attachments(object);
    // Unlike `push`, this leaves no spare room.
    host.#pairs = host.#pairs.concat([owner, value]);
  }
}

/**
 * A `WeakMap` that keeps each value on its key, in a private field that no copy or comparison sees. V8 moves all that a
 * real one holds to the old generation, and collecting it there was a third of the cost of a history never seen before.
 */
export class Attached<Key extends object, Value> {
  get(key: Key): Value | undefined {
    const pairs = Attachments.of(key);
    if (pairs === undefined) return undefined;
    for (let at = 0; at < pairs.length; at += 2) if (pairs[at] === this) return pairs[at + 1] as Value;
    return undefined;
  }

  set(key: Key, value: Value): void {
    const pairs = Attachments.of(key) ?? [];
    const at = pairs.indexOf(this);
    if (at < 0) Attachments.add(key, this, value);
    else pairs[at + 1] = value;
  }
}
