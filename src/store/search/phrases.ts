/** Two texts seldom share this many words in a row unless one copies the other. */
const PHRASE_WORDS = 8;

/** Every run of that many words in a text, whatever its case and punctuation. */
export function phrasesOf(text: string): string[] {
  const words = text.toLowerCase().match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}]+/gu) ?? [];
  return words.slice(PHRASE_WORDS - 1).map((_, at) => words.slice(at, at + PHRASE_WORDS).join(" "));
}
