import { z } from "zod";
import { Calendar } from "../../store/records/calendar.ts";
import type { Cursor } from "../../store/records/turn-filter.ts";

// The query parameters that the lists of turns, threads and usage share.

/** Empty selects the rows that have none. */
export const text = z
  .string()
  .max(1_000)
  .refine((value) => !value.includes("\0"), "must not hold a NUL character");

export const name = text.min(1);

export const whole = z
  .string()
  .regex(/^\d{1,15}$/, "expected a whole number")
  .transform(Number);

export const calendar = z.string().transform((timeZone, context) => {
  try {
    return new Calendar(timeZone);
  } catch {
    context.addIssue(`expected a name such as Europe/Berlin or UTC, not "${timeZone}"`);
    return z.NEVER;
  }
});

export const cursor = text
  .regex(/^\d+(\.\d+)?(e-\d+)?:/, "expected the `next` of an earlier page")
  .transform((value): Cursor => ({ rank: Number.parseFloat(value), id: value.slice(value.indexOf(":") + 1) }))
  .refine(({ rank }) => rank <= Number.MAX_SAFE_INTEGER, "expected the `next` of an earlier page");

export const cursorText = (next: Cursor | undefined) => next && `${next.rank}:${next.id}`;
