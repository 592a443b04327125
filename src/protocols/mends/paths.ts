import { RawJson } from "../../conversation/text.ts";
import { memoize } from "../../memo/memoize.ts";
import type { Writable, WritableObject } from "../../wire/json-write.ts";
import { elementsOf, membersOf } from "../members.ts";

/** Returns the very value that it was given if it has nothing to change, and undefined to remove it. */
export type Edit = (value: Writable) => Writable | undefined;
export type BodyEdit = (body: WritableObject) => WritableObject;

/** `tools[].name` has the steps `tools`, `[]` and `name`. */
export const stepsOf = (path: string): string[] => path.match(/\[\]|[^.[\]]+/g) ?? [];

/** Applies `edit` to whatever a body has at a path. All else keeps its bytes, and an entry that comes again its result. */
export function editAt(path: string, edit: Edit): BodyEdit {
  const steps = stepsOf(path);
  const quoted = `"${steps.findLast((step) => step !== "[]")}"`;
  const through = (at: number): Edit => {
    const step = steps[at];
    if (step === undefined) return edit;
    const inner = through(at + 1);
    if (step === "[]") return inElements(remembered(inner));
    const member = inMember(step, inner);
    // Looking for the name is far cheaper than parsing an entry that does not hold it.
    return (value) => (value instanceof RawJson && !holds(value, quoted) ? value : member(value));
  };
  return inMember(steps[0] ?? "", remembered(through(1))) as BodyEdit;
}

/** The first value that a body has at any of some paths without lists. */
export function valueAt(body: WritableObject, paths: readonly string[]): Writable | undefined {
  const follow = (path: string) =>
    stepsOf(path).reduce((value: Writable | undefined, step) => membersOf(value)?.[step], body);
  return paths.map(follow).find((value) => value !== undefined && String(value) !== "null");
}

const holds = ({ bytes, start, end }: RawJson, text: string) => bytes.subarray(start, end).includes(text);

function inMember(key: string, edit: Edit): Edit {
  return (value) => {
    const members = membersOf(value);
    const member = members && Object.hasOwn(members, key) ? members[key] : undefined;
    const edited = member === undefined ? member : edit(member);
    return edited === member ? value : { ...members, [key]: edited };
  };
}

function inElements(edit: Edit): Edit {
  return (value) => {
    const elements = elementsOf(value) ?? [];
    const edited = elements.map((element) => edit(element) ?? element);
    return edited.every((element, at) => element === elements[at]) ? value : edited;
  };
}

function remembered(edit: Edit): Edit {
  const once = memoize((value: Writable & object) => edit(value));
  // A list may be a history, which is built anew on each turn.
  return (value) => (typeof value !== "object" || value === null || Array.isArray(value) ? edit(value) : once(value));
}
