import type { NewMemory } from "#dist/store/records/memory.js";

const FUNCTION_WORDS = "the to a and of in is it that for on with this we as be not are i you was have but from".split(
  " ",
);
const SYLLABLES = [..."bdfgklmnprstvz"].flatMap((consonant) => [..."aiou"].map((vowel) => consonant + vowel));
const VOCABULARY = 100_000;
const ROLES = ["user", "assistant", "tool_call", "tool_result"] as const;

/** Seeded text whose words follow Zipf's law, with English function words as the most frequent. */
export function createWriter(seed: number) {
  let state = seed;
  const random = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const word = () => wordOfRank(Math.floor(VOCABULARY ** random()) - 1);
  return {
    thread: (length: number): NewMemory[] =>
      Array.from({ length }, (_, index) => ({
        role: ROLES[index % ROLES.length] ?? "user",
        text: Array.from({ length: 10 + Math.floor(random() * 50) }, word).join(" "),
      })),

    /** Eight words in a row from a message, as someone who half remembers it might ask. */
    query(message: string): string {
      const words = message.split(" ");
      const start = Math.floor(random() * (words.length - 8));
      return words.slice(start, start + 8).join(" ");
    },
  };
}

export const isFunctionWord = (word: string): boolean => FUNCTION_WORDS.includes(word);

function wordOfRank(rank: number): string {
  const common = FUNCTION_WORDS[rank];
  if (common !== undefined) return common;
  let word = "";
  for (let rest = rank + SYLLABLES.length; rest > 0; rest = Math.floor(rest / SYLLABLES.length)) {
    word += SYLLABLES[rest % SYLLABLES.length];
  }
  return word;
}
