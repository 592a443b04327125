import type { RawJson } from "../conversation/text.ts";
import { memoize } from "../memo/memoize.ts";
import { asFields, parseJson } from "../wire/unknown.ts";

/** Whether a system prompt, a list of tools or a message marks the end of a prefix to cache. */
export const hasBreakpoint = (json: RawJson | undefined): boolean => json !== undefined && holdsMark(json);

const holdsMark = memoize(
  (json: RawJson) =>
    json.bytes.subarray(json.start, json.end).includes('"cache_control"') && isMarked(parseJson(String(json))),
);

/** It looks neither into a schema nor into a call's input, where a tool may have a parameter of that name. */
function isMarked(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(isMarked);
  const fields = asFields(value);
  return fields !== undefined && (Boolean(fields.cache_control) || isMarked(fields.content));
}
