import { FailureError } from "../conversation/failure.ts";

/**
 * Bytes alone do not bound a request: a million tiny items fit in 30 MB, and take gigabytes once decoded. These are
 * far above what an agent can fit in a model's window.
 */
export const LIMITS = {
  /** Messages, or input items. */
  history: 50_000,
  /** Any other list that is read: parts, tools, calls. */
  list: 10_000,
  /** Of the body itself. */
  members: 1_000,
  /** In all, with keys counted as values. */
  values: 1_000_000,
} as const;

export function tooMany(subject: string, limit: number, things: string, param?: string): FailureError {
  const message = `${subject} has more than ${limit.toLocaleString("en")} ${things}.`;
  return new FailureError({ kind: "too_large", message, param });
}

export const tooManyValues = (): FailureError => tooMany("The JSON", LIMITS.values, "values");

export const tooManyEntries = (path: string, limit: number): FailureError =>
  tooMany(`'${path}'`, limit, "entries", path);
