import { FailureError } from "../conversation/failure.ts";

const RETRY_AFTER_MS = 2_000;

export type StoreFault =
  | "store_down"
  | "store_busy"
  | "store_full"
  | "store_damaged"
  | "store_unwritable"
  | "store_lost"
  | "store_newer"
  | "store_foreign"
  | "store_closed";

export function storeFailure(code: StoreFault, message: string, cause?: unknown): FailureError {
  return new FailureError({ kind: "unavailable", code, message, retryAfterMs: RETRY_AFTER_MS }, { cause });
}

export const storeClosed = (): FailureError => storeFailure("store_closed", "The store has been closed.");

export function errorCode(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}
