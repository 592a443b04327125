/** Many times as fast as `flat`. */
export function joined<Element>(lists: readonly (readonly Element[])[]): Element[] {
  return ([] as Element[]).concat(...lists);
}

/** Faster than `flatMap`, and leaves no spare room in a list that is kept. */
export function joinedMap<Element, Result>(
  list: readonly Element[],
  map: (element: Element, at: number) => readonly Result[],
): Result[] {
  const results: Result[] = [];
  for (let at = 0; at < list.length; at++) for (const result of map(list[at] as Element, at)) results.push(result);
  return results.slice();
}
