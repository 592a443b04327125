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

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 1; row <= a.length; row++) {
    const current = [row];
    for (let column = 1; column <= b.length; column++) {
      const replace = (above[column - 1] ?? 0) + (a[row - 1] === b[column - 1] ? 0 : 1);
      current.push(Math.min(replace, (above[column] ?? 0) + 1, (current[column - 1] ?? 0) + 1));
    }
    above = current;
  }
  return above[b.length] ?? 0;
}
