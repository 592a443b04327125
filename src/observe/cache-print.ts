import { crc32 } from "node:zlib";
import { type Item, isInstruction } from "../conversation/items.ts";
import type { ModelRequest } from "../conversation/request.ts";
import { EncodedText, RawJson } from "../conversation/text.ts";
import { anywhere, NO_KEY, sectionPass } from "../memo/sections.ts";

/** All that a provider's cache depends on in a request, as digests. They are short, since a collision only blurs a cause. */
export interface RequestPrint {
  readonly tools: string;
  readonly instructions: string;
  /** By name, for those that are set. */
  readonly settings: Readonly<Record<string, string>>;
  /** `ITEM_WIDTH` characters for each item: a letter for its kind, and then its digest. */
  readonly items: string;
}

export const ITEM_WIDTH = 5;
export const ITEM_KINDS = { instructions: "i", tools: "t", history: "h" } as const;

/** Providers render these into the prompt, or keep a cache for each value. A limit or a temperature changes neither. */
const SETTINGS = ["toolChoice", "parallelToolCalls", "reasoning", "format", "verbosity", "cacheKey"] as const;
/** The same, for members that only pass through. */
const MEMBERS = ["speed", "service_tier", "context_management"];

const itemSections = sectionPass(anywhere, (items: readonly Item[]) => items.map(printItem).join(""));
const listSections = sectionPass(anywhere, (values: readonly unknown[]) => checksum(values));

/**
 * It reads items and not their bytes, in which clients move their cache breakpoints on every turn. For a growing
 * thread it reads the last section alone.
 */
export function printRequest({ system, tools, items, settings, wire }: ModelRequest): RequestPrint {
  const given = [
    ...SETTINGS.map((name) => [name, settings[name]] as const),
    ...MEMBERS.map((name) => [name, wire?.members.get(name)] as const),
  ];
  // A deferred tool is not part of the prompt until the history names it.
  const loaded = tools.filter((tool) => !("deferred" in tool && tool.deferred));
  return {
    tools: printOf(listSections(loaded, NO_KEY)),
    instructions: printOf(listSections(system, NO_KEY)),
    settings: Object.fromEntries(
      given.flatMap(([name, value]) => (value === undefined ? [] : [[name, printOf(value)]])),
    ),
    items: itemSections(items, NO_KEY).join(""),
  };
}

function printItem(item: Item): string {
  const kind = isInstruction(item) ? "instructions" : item.type === "tools" ? "tools" : "history";
  return ITEM_KINDS[kind] + printOf(item.type === "unknown" ? item.wire?.json : item);
}

const DIGEST_VALUES = 36 ** (ITEM_WIDTH - 1);

const printOf = (value: unknown) => (checksum(value) % DIGEST_VALUES).toString(36).padStart(ITEM_WIDTH - 1, "0");

/** Text that is still encoded is read where it lies. All that is short is gathered, since a call costs more than its bytes. */
function checksum(value: unknown): number {
  let sum = 0;
  let short = "";
  const add = (part: unknown): void => {
    if (typeof part !== "object" || part === null) short += `${part},`;
    else if (part instanceof EncodedText) add(part.json);
    else if (part instanceof RawJson) sum = crc32(part.bytes.subarray(part.start, part.end), sum);
    else if (Array.isArray(part)) part.forEach(add);
    else {
      for (const name in part) {
        const member = part[name as keyof typeof part];
        if (member !== undefined && name !== "wire" && name !== "spliced") add(member);
      }
    }
  };
  add(value);
  return crc32(short, sum);
}
