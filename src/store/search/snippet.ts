import type { QueryTerms } from "./query.ts";
import { wordsOf } from "./terms.ts";

const LENGTH = 400;
const LEAD_IN = 60;

/** The stretch of a text that holds the most of what was asked for. */
export function snippetOf(text: string, weights: QueryTerms): string {
  if (text.length <= LENGTH) return text;
  const start = Math.min(Math.max(0, bestOffset(text, weights) - LEAD_IN), text.length - LENGTH);
  const end = start + LENGTH;
  const stretch = text.slice(start, end).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "");
  return `${start > 0 ? "…" : ""}${stretch}${end < text.length ? "…" : ""}`;
}

function bestOffset(text: string, weights: QueryTerms): number {
  const matches: { offset: number; term: string }[] = [];
  for (const { offset, terms } of wordsOf(text)) {
    for (const term of terms) if (weights.has(term)) matches.push({ offset, term });
  }
  let best = { offset: 0, weight: 0 };
  for (const [index, { offset }] of matches.entries()) {
    const inView = matches.slice(index, index + LENGTH / 2).filter((m) => m.offset < offset + LENGTH - 2 * LEAD_IN);
    let weight = 0;
    for (const term of new Set(inView.map((match) => match.term))) weight += weights.get(term) ?? 0;
    if (weight > best.weight) best = { offset, weight };
  }
  return best.offset;
}
