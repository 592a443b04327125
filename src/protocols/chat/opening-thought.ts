const TAGS = new Map([
  ["<think>", "</think>"],
  ["<thought>", "</thought>"],
  ["[THINK]", "[/THINK]"],
]);

export interface Split {
  readonly thought: string;
  readonly text: string;
}

/**
 * A server with no parser for its model's reasoning leaves that at the start of the text, between tags. This takes it
 * out, however the chunks fall. A tag later in the text is part of the answer.
 */
export class OpeningThought {
  /** All that was taken out, tags and white space included, for the model to get back as it wrote it. */
  taken = "";
  #state: "before" | "inside" | "after" | "text" = "before";
  #closing = "";
  #hasThought = false;
  /** What may yet turn out to be a tag. */
  #held = "";

  add(piece: string): Split {
    if (this.#state === "text") return { thought: "", text: piece };
    this.#held += piece;
    if (this.#state === "before") this.#open();
    const thought = this.#state === "inside" ? this.#think() : "";
    if (this.#state === "after") {
      this.#take(this.#held.length - this.#held.trimStart().length);
      if (this.#held !== "") this.#state = "text";
    }
    return { thought, text: this.#isText ? this.finish().text : "" };
  }

  finish(): Split {
    if (this.#state === "inside") return { thought: this.#take(this.#held.length).trimEnd(), text: "" };
    const text = this.#held;
    this.#held = "";
    return { thought: "", text };
  }

  get #isText(): boolean {
    return this.#state === "text";
  }

  #open(): void {
    const start = this.#held.trimStart();
    const [opening, closing] = [...TAGS].find(([tag]) => start.startsWith(tag) || tag.startsWith(start)) ?? [];
    if (opening === undefined || closing === undefined) this.#state = "text";
    else if (start.length >= opening.length) {
      this.#take(this.#held.length - start.length + opening.length);
      this.#closing = closing;
      this.#state = "inside";
    }
  }

  #think(): string {
    const end = this.#held.indexOf(this.#closing);
    const tail = this.#held.lastIndexOf(this.#closing.charAt(0));
    const mayClose = tail >= 0 && this.#closing.startsWith(this.#held.slice(tail));
    const sure = this.#held.slice(0, end >= 0 ? end : mayClose ? tail : undefined);
    const taken = this.#take(sure.trimEnd().length);
    const thought = this.#hasThought ? taken : taken.trimStart();
    this.#hasThought ||= thought !== "";
    if (end < 0) return thought;
    this.#take(end - taken.length + this.#closing.length);
    this.#state = "after";
    return thought;
  }

  #take(length: number): string {
    const taken = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    this.taken += taken;
    return taken;
  }
}
