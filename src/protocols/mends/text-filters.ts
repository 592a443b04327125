/** Changes a reply's text as it streams. It holds back only what it cannot judge yet. */
export interface TextFilter {
  add(piece: string): string;
  /** What was still held when the text ended. */
  finish(): string;
}

/** Ends a text where the provider would have, had it taken the stop sequences. */
export class StopFilter implements TextFilter {
  /** The sequence that was met. */
  met: string | undefined;
  readonly #sequences: readonly string[];
  #held = "";

  constructor(sequences: readonly string[]) {
    this.#sequences = sequences.filter((sequence) => sequence !== "");
  }

  add(piece: string): string {
    if (this.met !== undefined) return "";
    const text = this.#held + piece;
    const found = this.#sequences.filter((sequence) => text.includes(sequence));
    [this.met] = found.sort((a, b) => text.indexOf(a) - text.indexOf(b));
    const end = this.met === undefined ? this.#startOfDoubt(text) : text.indexOf(this.met);
    this.#held = this.met === undefined ? text.slice(end) : "";
    return text.slice(0, end);
  }

  finish(): string {
    const held = this.#held;
    this.#held = "";
    return held;
  }

  #startOfDoubt(text: string): number {
    const longest = Math.max(0, ...this.#sequences.map((sequence) => sequence.length));
    for (let at = Math.max(0, text.length - longest); at < text.length; at++) {
      if (this.#sequences.some((sequence) => sequence.startsWith(text.slice(at)))) return at;
    }
    return text.length;
  }
}

/** A model that is only asked for JSON, and not held to it, often puts it in a code fence. */
export class FenceFilter implements TextFilter {
  #state: "before" | "fenced" | "plain" = "before";
  #held = "";

  add(piece: string): string {
    if (this.#state === "plain") return piece;
    this.#held += piece;
    if (this.#state === "before") {
      const [fence] = /^\s*```(json)?\s*(?=[{[])/i.exec(this.#held) ?? [];
      if (fence === undefined && /^\s*(`{0,3}|```\w{0,4}\s*)$/.test(this.#held)) return "";
      this.#state = fence === undefined ? "plain" : "fenced";
      this.#held = this.#held.slice(fence?.length ?? 0);
    }
    let end = this.#held.length;
    while (this.#state === "fenced" && /[\s`]/.test(this.#held.charAt(end - 1))) end--;
    const text = this.#held.slice(0, end);
    this.#held = this.#held.slice(end);
    return text;
  }

  finish(): string {
    const held = this.#state === "before" ? this.#held : "";
    this.#held = "";
    return held;
  }
}
