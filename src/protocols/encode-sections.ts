import type { Item } from "../conversation/items.ts";
import { itemSectionMemo, joined } from "../conversation/sections.ts";

/** Encodes a history section by section, and remembers what each became and lost. `manner` is all else that counts. */
export function sectionEncoder<Manner, Encoded>(
  encode: (items: readonly Item[], manner: Manner, losses: Set<string>) => Encoded[],
): (items: readonly Item[], manner: Manner, losses: Set<string>) => Encoded[] {
  const memo = itemSectionMemo<{ encoded: Encoded[]; lost: Set<string> }>();
  return (items, manner, losses) => {
    const sections = memo(items, [manner], (section) => {
      const lost = new Set<string>();
      return { encoded: encode(section, manner, lost), lost };
    });
    for (const { lost } of sections) for (const loss of lost) losses.add(loss);
    return joined(sections.map(({ encoded }) => encoded));
  };
}
