import type { Sql } from "../sql.ts";
import { accountsSchema } from "./accounts.ts";
import { keysSchema } from "./keys.ts";
import { memorySchema } from "./memory.ts";
import { responsesSchema } from "./responses.ts";
import { threadsSchema } from "./threads.ts";
import { turnsSchema } from "./turns.ts";
import { version2 } from "./v2/index.ts";

/** The statements that take a store from one version to the next. */
export type Migration = (dialect: Sql["dialect"]) => readonly string[];

/** A store's version is the number of these that it has been through. A released one never changes: add another. */
export const migrations: readonly Migration[] = [
  (dialect) => [
    // One line for each area.
    ...threadsSchema(dialect),
    ...keysSchema,
    ...memorySchema[dialect],
    ...turnsSchema(dialect),
    ...responsesSchema,
    ...accountsSchema(),
  ],
  version2,
];
