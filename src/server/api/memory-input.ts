import { z } from "zod";

/** A form sends the fields that were left empty too. */
export const optional = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value) => (value === "" ? undefined : value), schema.optional());

export const filled = z.string().regex(/\S/, "must not be empty");

export const page = (most: number) => ({
  limit: optional(z.coerce.number().int().min(1).max(most)),
  offset: optional(z.coerce.number().int().min(0)),
});
