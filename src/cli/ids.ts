/** With less, a stray word could name something. */
export const SHORTEST_START = 4;

/** The one that has this id or, failing that, whose id starts with it. Throws if several do. */
export function byIdOrStart<Named extends { readonly id: string }>(
  all: readonly Named[],
  typed: string,
  plural: string,
): Named | undefined {
  const exact = all.find(({ id }) => id === typed);
  if (exact || typed.length < SHORTEST_START) return exact;
  const matches = all.filter(({ id }) => id.startsWith(typed));
  if (matches.length < 2) return matches[0];
  const ids = matches.slice(0, 10).map(({ id }) => id);
  throw new Error(`Several ${plural} start with ${JSON.stringify(typed)}. Name one of these:\n${ids.join("\n")}`);
}
