import { distance as editDistance } from "fastest-levenshtein";

const MOST = 5;

/** The known names that a mistyped one may have meant, likeliest first. */
export function nearNames(name: string, known: Iterable<string>): string[] {
  const typed = name.toLowerCase();
  const tolerance = Math.max(2, Math.floor(typed.length / 4));
  return [...new Set(known)]
    .map((candidate) => {
      const whole = candidate.toLowerCase();
      const bare = whole.slice(whole.indexOf("/") + 1);
      const distance = Math.min(editDistance(typed, whole), editDistance(typed, bare));
      return { candidate, distance: typed.length > 2 && whole.includes(typed) ? Math.min(distance, 2) : distance };
    })
    .filter(({ distance }) => distance <= tolerance)
    .sort((a, b) => a.distance - b.distance)
    .slice(0, MOST)
    .map(({ candidate }) => candidate);
}

/** The provider that the start of a name was probably meant to be. A vendor's name, as in `meta/llama`, is near none. */
export function nearProvider(start: string, providers: Iterable<string>): string | undefined {
  const typed = start.trim().toLowerCase();
  const letters = (name: string) => [...name].sort().join("");
  const ranked = [...providers].map((name) => ({ name, edits: editDistance(typed, name.toLowerCase()) }));
  const isNear = ({ name, edits }: (typeof ranked)[number]) =>
    edits <= (name.length > 5 ? 2 : 1) || (edits === 2 && letters(typed) === letters(name.toLowerCase()));
  return ranked.filter(isNear).sort((a, b) => a.edits - b.edits)[0]?.name;
}
