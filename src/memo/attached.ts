/** Its constructor returns the object that it is given, so a subclass's private field lands on that object. */
class Host {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: that is its purpose.
    return object;
  }
}

/** A value that one `Attached` keeps on an object, and the next that another does. */
interface Attachment {
  readonly owner: object;
  value: unknown;
  readonly next: Attachment | undefined;
}

class Attachments extends Host {
  #first: Attachment | undefined;

  static find(object: object, owner: object): Attachment | undefined {
    let attachment = #first in object ? object.#first : undefined;
    while (attachment !== undefined && attachment.owner !== owner) attachment = attachment.next;
    return attachment;
  }

  static add(object: object, owner: object, value: unknown): void {
    const host = #first in object ? object : new Attachments(object);
    host.#first = { owner, value, next: host.#first };
  }
}

/**
 * A `WeakMap` that keeps each value on its key, in a private field that no copy or comparison sees. V8 moves all that a
 * real one holds to the old generation, and collecting it there was a third of the cost of a history never seen before.
 */
export class Attached<Key extends object, Value> {
  get(key: Key): Value | undefined {
    return Attachments.find(key, this)?.value as Value | undefined;
  }

  set(key: Key, value: Value): void {
    const attachment = Attachments.find(key, this);
    if (attachment === undefined) Attachments.add(key, this, value);
    else attachment.value = value;
  }
}
