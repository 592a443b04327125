import type { Item } from "../conversation/items.ts";
import { betweenSteps } from "../memo/between-steps.ts";
import { joined } from "../memo/lists.ts";
import { sectionPass } from "../memo/sections.ts";

/** Encodes a history section by section, and remembers what each became and lost. `manner` is the key of the pass. */
export function sectionEncoder<Manner, Encoded>(
  encode: (items: readonly Item[], manner: Manner, losses: Set<string>) => Encoded[],
): (items: readonly Item[], manner: Manner, losses: Set<string>) => Encoded[] {
  const encodeSections = sectionPass(betweenSteps, (section, { manner }: { manner: Manner }) => {
    const lost = new Set<string>();
    return { encoded: encode(section, manner, lost), lost };
  });
  return (items, manner, losses) => {
    const sections = encodeSections(items, { manner });
    for (const { lost } of sections) for (const loss of lost) losses.add(loss);
    return joined(sections.map(({ encoded }) => encoded));
  };
}
