import { hash } from "node:crypto";
import { stem } from "porter2";
import type { MemoryScope } from "../records/memory.ts";
import { BASE_FORMS } from "./irregular.ts";

// Terms are stored, so a change to how they are made needs a migration that rebuilds them.

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー`;
const WORD = new RegExp(String.raw`([${UNSPACED}]+)|(?:[\w]|[^\P{L}${UNSPACED}]|[\p{M}\p{N}]){1,256}`, "gu");
const IDENTIFIER_PART = /\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\p{N}+/gu;
const PLAIN_WORD = /^[A-Z]?[a-z]+$/;
const JOINERS = new Set<string | undefined>("/\\.-");
/** A stretch whose terms depend on nothing around it. */
const RUN = /[\w/\\.\x80-\uffff-]+/g;
const MAX_RECENT_RUNS = 10_000;
const MAX_TERM_LENGTH = 64;
/** Keeps a row under the 1 MB that PostgreSQL allows a `tsvector`. */
const MAX_INDEXED_LENGTH = 65_536;

/** A run of letters, with the terms under which it is indexed. The first term stands for the whole of it. */
export interface Word {
  readonly text: string;
  readonly offset: number;
  readonly terms: readonly string[];
}

/** Splits text into words. Scripts that are written without spaces give one word for each character. */
export function* wordsOf(text: string): Generator<Word> {
  let previous = "";
  let previousEnd = -1;
  for (const { 0: word, 1: unspaced, index: offset } of text.matchAll(WORD)) {
    if (unspaced !== undefined) {
      yield* charactersOf(unspaced, offset);
      continue;
    }
    const terms = termsOfWord(word);
    // The pairs in `src/store/sql.ts` set that path apart from a text that merely holds the same four words.
    if (offset === previousEnd + 1 && JOINERS.has(text[previousEnd]) && terms.length > 0) {
      terms.push(termOf(lettersOf(previous + word).replaceAll("_", "")));
    }
    yield { text: word, offset, terms };
    previous = word;
    previousEnd = offset + word.length;
  }
}

function* charactersOf(run: string, start: number): Generator<Word> {
  const characters = [...run];
  let offset = start;
  for (const [index, character] of characters.entries()) {
    const next = characters[index + 1];
    yield { text: character, offset, terms: next === undefined ? [character] : [character + next, character] };
    offset += character.length;
  }
}

/** `parseHTTPHeaders` and `parse_http_headers` give the same terms: the whole identifier, then each part. */
function termsOfWord(word: string): string[] {
  if (PLAIN_WORD.test(word)) return [termOf(word)];
  const plain = lettersOf(word);
  const whole = plain.replaceAll("_", "");
  if (whole === "") return [];
  const parts = plain.match(IDENTIFIER_PART) ?? [];
  // A hash or a base64 string falls into many short parts, none of which means anything.
  const isIdentifier = parts.length > 1 && (parts.length <= 3 || whole.length / parts.length >= 3);
  return isIdentifier ? [whole, ...parts].map(termOf) : [termOf(whole)];
}

/** Folds accents and compatibility forms, so that "café" finds "cafe". */
function lettersOf(word: string): string {
  if (!/\W/.test(word)) return word;
  return word.normalize("NFKD").replace(/[^\p{L}\p{M}\p{N}_]|[\u0300-\u036f]/gu, "");
}

function termOf(word: string): string {
  const lower = word.slice(0, MAX_TERM_LENGTH).toWellFormed().toLowerCase();
  return stem(BASE_FORMS.get(lower) ?? lower);
}

/** The term that marks the narrowest part of a scope. No word gives a term with an underscore. */
export function scopeTerm({ tenant, project, thread }: MemoryScope): string {
  const name = thread === undefined ? [tenant, project ?? null] : [tenant, null, thread];
  return `_${hash("sha256", JSON.stringify(name)).slice(0, 12)}`;
}

/** Capture runs in every turn's commit, and an agent's vocabulary repeats, so the terms of recent runs are kept. */
const recentRuns = new Map<string, readonly string[]>();

function termsOfRun(run: string): readonly string[] {
  const known = recentRuns.get(run);
  if (known) return known;
  // A copy, since V8 keeps a slice as a view that would hold on to the whole text.
  const own = Buffer.from(run).toString();
  const terms = PLAIN_WORD.test(own) ? [termOf(own)] : [...wordsOf(own)].flatMap((word) => word.terms);
  if (recentRuns.size >= MAX_RECENT_RUNS) recentRuns.clear();
  if (run.length <= MAX_TERM_LENGTH) recentRuns.set(own, terms);
  return terms;
}

/** What the index holds for one memory: its distinct terms, and one for each scope that it is in. */
export function indexedTerms(text: string, { tenant, project, thread }: MemoryScope): string {
  const terms = new Set([{ tenant }, { tenant, project }, { tenant, thread }].map(scopeTerm));
  for (const run of new Set(text.slice(0, MAX_INDEXED_LENGTH).match(RUN))) {
    for (const term of termsOfRun(run)) terms.add(term);
  }
  return [...terms].join(" ");
}
