import type { Trace } from "../../store/operations/traces.ts";
import { oneLine } from "../output.ts";

const PLACES: Readonly<Record<Trace["place"], string>> = {
  title: "titles",
  steering: "steering",
  added: "what the gateway added to the history",
  compacted: "compacted history",
  captures: "captures",
  descriptions: "descriptions of images",
  reasoning: "kept reasoning",
  responses: "stored responses",
};

const placesOf = (traces: readonly Trace[]) => [...new Set(traces.map(({ place }) => PLACES[place]))].join(", ");

/** What became of a forgotten text outside memory, as lines for the user. */
export function describeTraces({ erased, remaining }: { erased: Trace[]; remaining: Trace[] }): string[] {
  const lines = erased.length > 0 ? [`Also erased it from: ${placesOf(erased)}.`] : [];
  if (remaining.length > 0) lines.push("It stays in these threads, until `throughline threads delete` removes them:");
  for (const thread of new Set(remaining.map((trace) => trace.thread))) {
    lines.push(`  ${oneLine(thread)}: ${placesOf(remaining.filter((trace) => trace.thread === thread))}`);
  }
  return lines;
}
