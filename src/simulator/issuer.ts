import { randomBytes } from "node:crypto";
import { BoundedMap } from "./bounded-map.ts";
import { canonical, digest, parsed } from "./json.ts";
import type { Output } from "./output.ts";
import type { Tally } from "./tally.ts";
import type { Entry, Issued, SeenCall } from "./types.ts";

/** An issued value, with whatever else its provider ties it to. */
export interface Binding extends Issued {
  itemId?: string;
  prefix?: { content: string; previous?: string; depth: number };
}

/** What a reply in progress tells the issuer. */
export interface ReplyState {
  /** Registers reasoning state, perhaps as the longer form of an earlier value, and returns it. */
  issue(value: string, binding: Partial<Binding>, replaces?: string): string;
  /** The frames of this item, or with none the closing frames, have gone out. */
  delivered(output?: Output): void;
}

const capacity = 500_000;
const simulatedId = /_sim[0-9a-f]{8}\d+$/;

export const opaque = (encoding: "base64" | "base64url" = "base64"): string => randomBytes(48).toString(encoding);

/**
 * Remembers what one simulator issued, and notices when state fails to come back.
 *
 * An anchor is a call or a text that went out beside state. A call is known again by its id. Since a gateway may
 * rename ids, and text has none, an anchor is also known by its content and its place in the conversation.
 */
export class Issuer {
  readonly #tag = randomBytes(4).toString("hex");
  readonly #tally: Tally;
  readonly #values = new BoundedMap<string, Binding>(capacity);
  readonly #anchorsOfValue = new BoundedMap<string, Set<string>>(capacity);
  readonly #anchors = new BoundedMap<string, { scope: string; needs: number }>(capacity);
  #serial = 0;

  constructor(tally: Tally) {
    this.#tally = tally;
  }

  get issued(): Issued[] {
    return [...this.#values.values()];
  }

  /** Unique among all simulators, and of one length, so that usage does not vary. */
  id(prefix: string): string {
    return `${prefix}_sim${this.#tag}${String(++this.#serial).padStart(8, "0")}`;
  }

  issue(binding: Binding): string {
    this.#values.set(binding.value, binding);
    return binding.value;
  }

  /** Looks a value up, and counts it as foreign unless it was issued here, to this account if one is given. */
  receive(value: string, where: string, account?: string): Binding | undefined {
    const binding = this.#values.get(value);
    if (!binding) this.#tally.note("foreignValues", `${where} was not issued here`);
    else if (account !== undefined && binding.account !== account) {
      this.#tally.note("foreignValues", `${where} was issued to another account`);
    }
    return binding;
  }

  /** After refusing a request for its state, a provider cannot expect any of that state back. */
  excuse(values: string[]): void {
    for (const value of values) {
      for (const key of this.#anchorsOfValue.get(value) ?? []) this.#anchors.set(key, { scope: "", needs: 0 });
    }
  }

  beginReply(owner: Pick<Issued, "account" | "model">, scope: string, history: Entry[]): ReplyState {
    const { next: place } = assistantRuns(history);
    const values: string[] = [];
    let last: string[] = [];
    let valuesAtLast = 0;
    return {
      issue: (value, binding, replaces) => {
        if (replaces) {
          values.pop();
          this.#anchorsOfValue.set(value, new Set(this.#anchorsOfValue.get(replaces)));
        }
        values.push(value);
        return this.issue({ kind: "reasoning", text: "", ...owner, ...binding, value });
      },
      delivered: (output) => {
        if (!output) {
          // Some providers sign a text only in their closing frame.
          if (values.length > valuesAtLast) this.#anchor(last, scope, values, true);
          return;
        }
        last = anchorKeys(place, output);
        valuesAtLast = values.length;
        this.#anchor(last, scope, values, false);
      },
    };
  }

  countDropped(history: Entry[], scope: string): void {
    for (const { place, entries } of assistantRuns(history).runs) {
      const state = [...new Set(entries.flatMap((entry) => entry.state))];
      const keys = entries.flatMap((entry) => [
        textKey(place, entry.text),
        ...entry.calls.map((call) => (simulatedId.test(call.id) ? call.id : callKey(place, call))),
      ]);
      const bare = keys.some((key) => {
        const anchor = this.#anchors.get(key);
        if (anchor?.scope !== scope) return false;
        return state.filter((value) => this.#anchorsOfValue.get(value)?.has(key)).length < anchor.needs;
      });
      if (!bare) continue;
      const what = entries.flatMap((entry) => entry.calls.map((call) => call.name)).join(", ") || "a text";
      this.#tally.note("droppedReasoning", `${what} (reply ${place.index + 1}) came back without its state`);
    }
  }

  #anchor(keys: string[], scope: string, values: string[], late: boolean): void {
    const distinct = new Set(values);
    for (const key of keys) {
      const twin = this.#anchors.get(key);
      // Twins cannot be told apart, so only what both need is demanded.
      const limit = !twin || late ? distinct.size : twin.needs;
      const shared = !twin || twin.scope === scope;
      this.#anchors.set(key, shared ? { scope, needs: Math.min(limit, distinct.size) } : { scope: "", needs: 0 });
      for (const value of distinct) {
        this.#anchorsOfValue.set(value, (this.#anchorsOfValue.get(value) ?? new Set<string>()).add(key));
      }
    }
  }
}

interface Place {
  index: number;
  /** A digest of the user's latest words. */
  after: string;
}

/** Groups adjacent assistant entries, which together are one reply, and says where the next reply will stand. */
function assistantRuns(history: Entry[]): { runs: { place: Place; entries: Entry[] }[]; next: Place } {
  const runs: { place: Place; entries: Entry[] }[] = [];
  let after = "";
  history.forEach((entry, at) => {
    if (entry.role === "user" && entry.text.trim()) after = digest(entry.text.trim());
    if (entry.role !== "assistant") return;
    if (history[at - 1]?.role !== "assistant") runs.push({ place: { index: runs.length, after }, entries: [] });
    runs.at(-1)?.entries.push(entry);
  });
  return { runs, next: { index: runs.length, after } };
}

function anchorKeys(place: Place, output: Output): string[] {
  if (output.type === "text" && output.text.trim()) return [textKey(place, output.text)];
  if (output.type !== "call") return [];
  const byContent = callKey(place, { name: output.name, args: parsed(output.args) });
  return simulatedId.test(output.id) ? [output.id, byContent] : [byContent];
}

const textKey = ({ index, after }: Place, text: string) => digest(String(index), after, text.trim());
const callKey = ({ index, after }: Place, { name, args }: Pick<SeenCall, "name" | "args">) =>
  digest(String(index), after, name, canonical(args));
