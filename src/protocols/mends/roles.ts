import { memoize, memoizeWith } from "../../memo/memoize.ts";
import { type Writable, type WritableObject, writeJson } from "../../wire/json-write.ts";
import { asFields, asString } from "../../wire/unknown.ts";
import { elementsOf, membersOf, plain } from "../members.ts";
import type { Layout } from "./layout.ts";
import type { MendOf } from "./mend.ts";

/* Rules on the order and number of roles, as chat templates have them. They work on the entries that would be sent. */

type Entry = Writable & object;
type Rule = MendOf<"roles">["rule"];

const BRIDGE = { role: "assistant", content: "Understood." };
const OPENING = { role: "user", content: "Begin." };

const roleOf = memoize((entry: Entry): string => asString(plain(membersOf(entry)?.role)) ?? "");
const isInstruction = (entry: Entry) => roleOf(entry) === "system" || roleOf(entry) === "developer";
const contentOf = (entry: Entry): unknown => JSON.parse(String(writeJson(membersOf(entry)?.content ?? null)));

export function mendRoles(history: readonly Writable[], rules: ReadonlySet<Rule>, layout: Layout): readonly Writable[] {
  const alternates = rules.has("alternate");
  const entries: Entry[] = [];
  for (const given of history as readonly Entry[]) {
    const last = entries.at(-1);
    let entry = rules.has("no_developer") && roleOf(given) === "developer" ? asSystem(given) : given;
    if (isInstruction(entry) && (alternates || rules.has("one_system") || rules.has("no_system"))) {
      const opens = last === undefined || isInstruction(last);
      // In Messages the one system prompt stands outside the history.
      if (rules.has("no_system") || !opens) entry = asUser(entry);
      else if (last !== undefined) entry = joined(entry, entries.pop() as Entry, layout);
    }
    const [role, before] = [roleOf(entry), last && roleOf(last)];
    if (alternates && role === before && (role === "user" || role === "assistant")) {
      entry = joined(entry, entries.pop() as Entry, layout);
    } else if (role === "user" && before === "tool" && (alternates || rules.has("bridge_results"))) {
      entries.push(BRIDGE);
    } else if (alternates && role === "assistant" && (last === undefined || isInstruction(last))) {
      entries.push(OPENING);
    }
    entries.push(entry);
  }
  return entries;
}

const asSystem = memoize((entry: Entry): Entry => ({ ...membersOf(entry), role: "system" }));

/** Marked as not being the user's own words, as `asUserMessage` does for a translated one. */
const asUser = memoize((entry: Entry): Entry => {
  const mark = (text: string) =>
    text.startsWith("<system-reminder>") ? text : `<system-reminder>\n${text}\n</system-reminder>`;
  const markPart = (part: unknown) => {
    const text = asString(asFields(part)?.text);
    return text === undefined ? part : { ...asFields(part), text: mark(text) };
  };
  const content = contentOf(entry);
  const marked = Array.isArray(content) ? content.map(markPart) : mark(asString(content) ?? "");
  return { type: membersOf(entry)?.type, role: "user", content: marked as Writable };
});

const joinings = memoizeWith((_second: Entry, _first: Entry): { entry?: Entry } => ({}));

/** The same object on every turn, so that the bytes written for it are reused. */
function joined(second: Entry, first: Entry, layout: Layout): Entry {
  const known = joinings(second, first);
  known.entry ??= join(first, second, layout);
  return known.entry;
}

function join(first: Entry, second: Entry, { textPart }: Layout): WritableObject {
  const contents = [contentOf(first), contentOf(second)].filter(Boolean);
  const parts = (content: unknown) => (Array.isArray(content) ? content : [{ type: textPart, text: content }]);
  const isText = contents.every((content) => typeof content === "string");
  const [a, b] = [membersOf(first), membersOf(second)];
  const calls = [...(elementsOf(a?.tool_calls) ?? []), ...(elementsOf(b?.tool_calls) ?? [])];
  return {
    ...a,
    ...b,
    role: roleOf(first),
    content: isText ? contents.join("\n\n") : contents.flatMap(parts),
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}
