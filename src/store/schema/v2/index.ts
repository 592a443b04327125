import { capturesSchema } from "./captures.ts";
import { descriptionsSchema } from "./descriptions.ts";
import type { Dialect } from "./dialect.ts";
import { lessonsSchema } from "./lessons.ts";
import { memoryTermsSchema } from "./memory-terms.ts";
import { movesSchema } from "./moves.ts";
import { notesSchema } from "./notes.ts";
import { responsesSchema } from "./responses.ts";
import { threadOriginsSchema } from "./thread-origins.ts";
import { usageSchema } from "./usage.ts";
import { vectorsSchema } from "./vectors.ts";

/**
 * The areas of version 2, one file each. Backups and copies find a table by themselves, if it has a primary key and the
 * same columns in both databases.
 */
const areas: readonly ((dialect: Dialect) => readonly string[])[] = [
  // One line for each area.
  usageSchema,
  threadOriginsSchema,
  notesSchema,
  lessonsSchema,
  movesSchema,
  responsesSchema,
  memoryTermsSchema,
  descriptionsSchema,
  capturesSchema,
  vectorsSchema,
];

export const version2 = (dialect: Dialect): string[] => areas.flatMap((area) => area(dialect));
