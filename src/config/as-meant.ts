import type { z } from "zod";

type Path = readonly PropertyKey[];

/**
 * Parses what a person typed. A value that the schema refuses but that has only one reading, such as `"20"` for a number,
 * `"true"` for a switch or `"Chat"` for `chat`, is read that way. It works from the refusals, so it covers every key.
 */
export function parseAsMeant<Schema extends z.ZodType>(schema: Schema, input: unknown) {
  const asTyped = schema.safeParse(input);
  return asTyped.success ? asTyped : schema.safeParse(mend(input, asTyped.error.issues, []));
}

function mend(input: unknown, issues: readonly z.core.$ZodIssue[], within: Path): unknown {
  return issues.reduce((mended, issue) => {
    const path = [...within, ...issue.path];
    if (issue.code === "invalid_union") return mend(mended, issue.errors.flat(), path);
    return replaceAt(mended, path, (value) => (typeof value === "string" ? (meaningOf(value, issue) ?? value) : value));
  }, input);
}

function meaningOf(text: string, issue: z.core.$ZodIssue): unknown {
  const word = text.trim().toLowerCase();
  if (issue.code === "invalid_value") return issue.values.find((value) => String(value).toLowerCase() === word);
  if (issue.code !== "invalid_type") return undefined;
  if (issue.expected === "boolean") return word === "true" || word === "false" ? word === "true" : undefined;
  // "5,50" and "1,000" have two readings, and stay refused.
  return issue.expected === "number" && /^\d+(\.\d+)?$/.test(word) ? Number(word) : undefined;
}

/** A copy, since the input may be a library user's own object. */
function replaceAt(value: unknown, [step, ...rest]: Path, replace: (value: unknown) => unknown): unknown {
  if (step === undefined) return replace(value);
  if (Array.isArray(value)) return value.map((item, at) => (at === step ? replaceAt(item, rest, replace) : item));
  if (typeof value !== "object" || value === null || !Object.hasOwn(value, step)) return value;
  return { ...value, [step]: replaceAt(Reflect.get(value, step), rest, replace) };
}
