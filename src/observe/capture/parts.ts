import { setImmediate as yieldToTurns } from "node:timers/promises";
import { FailureError } from "../../conversation/failure.ts";
import { memoize } from "../../memo/memoize.ts";
import type { CapturePart } from "../../store/operations/captures.ts";
import { batchesOf } from "../../store/operations/memory-rows.ts";
import { digest } from "../../wire/digest.ts";
import { type Writable, type WritableObject, writeJson } from "../../wire/json-write.ts";
import type { Redactor } from "./redact.ts";

/*
 * A body is stored as parts, each under a digest of its content: one for each member, and one for each entry of the
 * history. A thread holds a part once, so a turn adds only what is new. Even the keys of a long history would outweigh
 * that, so runs of them are parts too.
 */

const RUN_LENGTH = 32;
const BUSY_MS = 10;

export const HISTORY_MEMBERS = new Set(["input", "messages", "contents"]);

/** Each member's name, with the key of its part or, for the history, the keys of its runs. */
export type BodyManifest = readonly (readonly [name: string, keys: string | readonly string[]])[];

/** A part whose text is made only if the thread turns out not to hold it. */
interface Draft {
  readonly members?: readonly string[];
  text(): string;
}

const bytesKey = (value: Writable) => digest(writeJson(value).bytes);
const objectKey = memoize((value: Writable & object) => bytesKey(value));
const keyOf = (value: Writable) => (typeof value === "object" && value !== null ? objectKey(value) : bytesKey(value));

/** The parts of one turn. */
export class Parts {
  /** Those that a manifest names. */
  readonly keys = new Set<string>();
  readonly #drafts = new Map<string, Draft>();
  readonly #redactor: Redactor;

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  addBody(body: WritableObject): BodyManifest {
    return Object.entries(body).flatMap(([name, value]): BodyManifest => {
      if (value === undefined) return [];
      if (!HISTORY_MEMBERS.has(name) || !Array.isArray(value)) return [[name, this.#name(this.#addValue(value, name))]];
      const entries = value.map((entry) => this.#addValue(entry));
      return [[name, [...batchesOf(entries, RUN_LENGTH)].map((run) => this.#addRun(run))]];
    });
  }

  /** The text must have been redacted. */
  addText(text: string): string {
    const key = digest(`text ${text}`);
    this.#drafts.set(key, { text: () => text });
    return this.#name(key);
  }

  /** The parts that `lookUp` does not find, redacted. */
  async fresh(lookUp: (keys: string[]) => Promise<string[]>): Promise<CapturePart[]> {
    const unknown = async (keys: Iterable<string>) => {
      const all = [...new Set(keys)];
      const known = new Set(await lookUp(all));
      return all.filter((key) => !known.has(key));
    };
    const named = await unknown(this.keys);
    const listed = await unknown(named.flatMap((key) => this.#drafts.get(key)?.members ?? []));
    const parts: CapturePart[] = [];
    let busySince = performance.now();
    for (const key of [...named, ...listed]) {
      const { text, members } = this.#drafts.get(key) as Draft;
      parts.push({ key, text: text(), members });
      if (performance.now() - busySince > BUSY_MS) busySince = await yieldToTurns().then(() => performance.now());
    }
    return parts;
  }

  /** A member's name is part of its key, since the name may be what makes the value a secret. */
  #addValue(value: Writable, name = ""): string {
    const key = name === "" ? keyOf(value) : digest(`${name} ${keyOf(value)}`);
    this.#drafts.set(key, { text: () => this.#redactor.json(writeJson(value), name).toString() });
    return key;
  }

  #addRun(members: readonly string[]): string {
    const key = digest(`run ${members.join()}`);
    this.#drafts.set(key, { members, text: () => "" });
    return this.#name(key);
  }

  #name(key: string): string {
    this.keys.add(key);
    return key;
  }
}

/** Reads stored parts back. It throws if one is missing, which happens when its capture is pruned during the read. */
export class StoredParts {
  readonly #parts: ReadonlyMap<string, CapturePart>;

  constructor(parts: readonly CapturePart[]) {
    this.#parts = new Map(parts.map((part) => [part.key, part]));
  }

  body(manifest: BodyManifest): string {
    const history = (runs: readonly string[]) => runs.flatMap((run) => this.#part(run).members ?? []);
    const value = (keys: string | readonly string[]) =>
      typeof keys === "string" ? this.text(keys) : `[${history(keys).map((key) => this.text(key))}]`;
    return `{${manifest.map(([name, keys]) => `${JSON.stringify(name)}:${value(keys)}`)}}`;
  }

  text(key: string): string {
    return this.#part(key).text;
  }

  #part(key: string): CapturePart {
    const part = this.#parts.get(key);
    if (part === undefined)
      throw new FailureError({ kind: "not_found", message: "The capture has just been removed." });
    return part;
  }
}
