import pg from "pg";
import { invalidRequest } from "../../conversation/failure.ts";
import { errorCode, storeFailure } from "../failures.ts";

/**
 * An error of the driver's, as a failure that says what to do. A mistake in a statement stays as it is.
 * The codes: https://www.postgresql.org/docs/current/errcodes-appendix.html
 */
export function explain(error: unknown, location: string): unknown {
  const code = errorCode(error);
  const reason = (error instanceof Error && error.message) || code;
  const down = () => storeFailure("store_down", `The database at ${location} is not available: ${reason}.`, error);
  if (!(error instanceof pg.DatabaseError)) return down();
  if (code === "53100") {
    return storeFailure("store_full", `The disk of the database at ${location} is full. Nothing was lost.`, error);
  }
  if (code === "XX001" || code === "XX002") {
    return storeFailure("store_damaged", `The database at ${location} is damaged. Restore a backup.`, error);
  }
  if (code === "42P01") {
    return storeFailure("store_lost", `The database at ${location} no longer holds the store: ${reason}.`, error);
  }
  if (code === "22021" || code === "22P05")
    return invalidRequest("An id or a name holds a character that cannot be stored.");
  if (code === "54000") return invalidRequest("An id or a name is too long to be stored.");
  if (code === "25006" || code === "42501") {
    return storeFailure("store_unwritable", `The database at ${location} cannot be written: ${reason}.`, error);
  }
  // Connection, login, unknown database, resources, locks, shutdown, system errors, and a session that timed out.
  return /^(08|28|3D|53|55P03|57|58|25P03)/.test(code) ? down() : error;
}

/** The transaction lost to another, and was rolled back whole. */
export const lostRace = (error: unknown): boolean => ["40001", "40P01"].includes(errorCode(error));
