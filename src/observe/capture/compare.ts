import type { Change, Difference, Passage } from "../../store/records/capture.ts";
import { digest } from "../../wire/digest.ts";
import { type Read, SECTIONS } from "./passages.ts";

/** A passage before and after. One that is new has no `before`, and one that has gone no `after`. */
type Pair = { readonly before?: Read; readonly after?: Read };

/** The gateway sets these for every target, so that a difference in them says nothing. */
const ROUTING_SETTINGS = new Set(["model", "stream", "stream_options"]);
/** Clients change these on every turn, and no provider's cache depends on them. */
const isBookkeeping = ({ kind, name = "", text }: Read) =>
  kind === "setting" ? /metadata$/.test(name) : /^x-anthropic-billing-header:[^\n]*$/.test(text);

const squeezed = (text: string) => text.replace(/\s+/g, "");
/** What is left of a passage when it is carried to another protocol. */
const gist = ({ kind, name, text }: Read) => `${kind} ${kind === "setting" ? name : ""} ${squeezed(text)}`;
const exact = ({ kind, role, name, json }: Read) => `${kind} ${role} ${name} ${json}`;

export const shown = ({ json, ...passage }: Read): Passage => passage;

/**
 * What was sent, marked where it differs from what the client asked. Settings have other names in each protocol, so
 * they are compared with `settings`, which must be of the protocol that was sent.
 */
export function markChanges(asked: readonly Read[], sent: readonly Read[], settings: readonly Read[]): Passage[] {
  const isSetting = ({ kind }: Read) => kind === "setting";
  const original = [...settings.filter(isSetting), ...asked.filter((read) => !isSetting(read))];
  const pairs = withoutRearrangement(align(original, sent, gist));
  return pairs.flatMap(({ before, after }): Passage[] => {
    const passage = shown((after ?? before) as Read);
    if (passage.kind === "setting" && ROUTING_SETTINGS.has(passage.name ?? "")) return after ? [passage] : [];
    if (after === undefined) return [{ ...passage, position: undefined, mark: "stripped" }];
    if (before === undefined) return [{ ...passage, mark: "added" }];
    return [gist(before) === gist(after) ? passage : { ...passage, mark: "repaired", before: before.text }];
  });
}

/** A protocol may put passages in another order, or join several texts into one. Neither changes what the model reads. */
function withoutRearrangement(pairs: readonly Pair[]): Pair[] {
  const isChanged = ({ before, after }: Pair) => !before || !after || gist(before) !== gist(after);
  const gone = new Set(pairs.filter(isChanged).flatMap(({ before }) => before ?? []));
  const texts = new Map([...gone].map((read) => [read, squeezed(read.text)]));
  const explained = new Set<Read>();
  for (const { after } of pairs.filter(isChanged)) {
    if (after === undefined || after.kind === "setting") continue;
    const sources: Read[] = [];
    let rest = squeezed(after.text);
    for (const read of gone) {
      const text = texts.get(read) ?? "";
      if (read.kind !== after.kind || !rest.startsWith(text) || (text === "" && rest !== "")) continue;
      sources.push(read);
      rest = rest.slice(text.length);
      if (rest === "") break;
    }
    if (rest !== "" || sources.length === 0) continue;
    for (const read of sources) gone.delete(read);
    for (const read of [after, ...sources]) explained.add(read);
  }
  return pairs.flatMap(({ before, after }): Pair[] => {
    const left = before && !explained.has(before) ? before : undefined;
    if (after && explained.has(after)) return [...(left ? [{ before: left }] : []), { before: after, after }];
    return left || after ? [{ before: left, after }] : [];
  });
}

/** Across protocols no two passages have the same bytes, so only their gist is compared. */
export function differenceBetween(
  earlier: readonly Read[],
  later: readonly Read[],
  isSameProtocol: boolean,
): Omit<Difference, "previous"> {
  const identity = isSameProtocol ? exact : gist;
  const relevant = (reads: readonly Read[]) => reads.filter((read) => !isBookkeeping(read));
  const pairs = align(relevant(earlier), relevant(later), identity);
  const end = pairs.findLastIndex(({ before, after }) => before !== undefined || after?.section !== "history") + 1;
  const changes = pairs.slice(0, end).flatMap(({ before, after }): Change[] => {
    if (before && after && identity(before) === identity(after)) return [];
    const { section, kind, role, name, position } = (after ?? before) as Read;
    return [{ section, kind, role, name, position, before: before?.json, after: after?.json }];
  });
  return { kept: end - changes.length, appended: pairs.length - end, changes };
}

type Identity = (read: Read) => string;

function align(earlier: readonly Read[], later: readonly Read[], identity: Identity): Pair[] {
  const of = (reads: readonly Read[], section: string) => reads.filter((read) => read.section === section);
  return SECTIONS.flatMap((section) => alignSection(of(earlier, section), of(later, section), identity));
}

/**
 * Walks both lists together. Where they differ it skips the shorter way to the next match, so it takes linear time
 * however much has changed, which a minimal diff of two long histories does not.
 */
function alignSection(earlier: readonly Read[], later: readonly Read[], identity: Identity): Pair[] {
  const [old, fresh] = [new Cursor(earlier, identity), new Cursor(later, identity)];
  const pairs: Pair[] = [];
  while (old.current !== undefined || fresh.current !== undefined) {
    const [removed, added] = [old.distanceTo(fresh.id(0)), fresh.distanceTo(old.id(0))];
    const goesOnAlike = old.id(1) !== undefined && old.id(1) === fresh.id(1);
    const isEdit = isCounterpart(old.current, fresh.current) && (goesOnAlike || Math.min(removed, added) === Infinity);
    if (removed === 0 || isEdit) pairs.push({ before: old.take(), after: fresh.take() });
    else if (old.current !== undefined && (removed <= added || fresh.current === undefined))
      pairs.push({ before: old.take() });
    else pairs.push({ after: fresh.take() });
  }
  return pairs;
}

/** A protocol with no system role in its history gets such a message as the user's, inside a tag. */
function isCounterpart(a: Read | undefined, b: Read | undefined): boolean {
  if (a === undefined || b === undefined || a.kind !== b.kind || a.name !== b.name) return false;
  return a.role === b.role || (a.role === "system" && b.text.includes(a.text));
}

class Cursor {
  readonly #reads: readonly Read[];
  readonly #ids: readonly string[];
  /** Where each identity is yet to come, the nearest last. */
  readonly #ahead = new Map<string, number[]>();
  #at = 0;

  constructor(reads: readonly Read[], identity: Identity) {
    this.#reads = reads;
    // Digests, since V8 hashes a long string by its length alone.
    this.#ids = reads.map((read) => digest(identity(read)));
    for (const [at, id] of [...this.#ids.entries()].reverse()) {
      if (!this.#ahead.get(id)?.push(at)) this.#ahead.set(id, [at]);
    }
  }

  get current(): Read | undefined {
    return this.#reads[this.#at];
  }

  id(offset: number): string | undefined {
    return this.#ids[this.#at + offset];
  }

  distanceTo(id: string | undefined): number {
    return (this.#ahead.get(id ?? "")?.at(-1) ?? Infinity) - this.#at;
  }

  take(): Read | undefined {
    this.#ahead.get(this.id(0) ?? "")?.pop();
    return this.#reads[this.#at++];
  }
}
