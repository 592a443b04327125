import { wordsOf } from "./terms.ts";

const STOP_WORDS = new Set(
  `a about after again all also am an and any are as at be because been before being between both but by can could d did
  didn do does doesn doing don during each for from had has have having he her here hers herself him himself his how i if
  in into is isn it its itself just ll m many me might more most much my myself no nor not of on or other our ours re s
  she should so some such t than that the their theirs them themselves then there these they this those through to too us
  ve very was we were what when where whether which while who whom whose why will with would you your yours
  的 了 是 吗 呢 吧 我 你`.split(/\s+/),
);

/** Words that frame a question more often than they name its subject. They count half. */
const VAGUE_TERMS = new Set(
  [
    ...wordsOf(
      "describe feel get give go happen kind like make mention say sort take tell thing think type use want way",
    ),
  ].flatMap((word) => word.terms),
);

const MAX_QUERY_LENGTH = 4096;
const MAX_TERMS = 48;

/** A query's terms, each with the share of a full match that it stands for. */
export type QueryTerms = ReadonlyMap<string, number>;

/** A query is only ever words: quotes, operators and wildcards separate them like any other punctuation. */
export function queryTerms(query: string): QueryTerms {
  const words = [...wordsOf(query.slice(0, MAX_QUERY_LENGTH))];
  const telling = words.filter((word) => word.terms.length > 1 || !STOP_WORDS.has(word.text.toLowerCase()));
  const shares = new Map<string, number>();
  for (const { terms } of telling.length > 0 ? telling : words) {
    for (const [index, term] of terms.entries()) {
      const share = (index === 0 ? 1 : 1 / terms.length) * (VAGUE_TERMS.has(term) ? 0.5 : 1);
      shares.set(term, Math.max(share, shares.get(term) ?? 0));
    }
  }
  return new Map([...shares].sort(([, a], [, b]) => b - a).slice(0, MAX_TERMS));
}
