export type SqlValue = string | number | Uint8Array | null;

/**
 * One connection to either database. Statements are written once, in the SQL that SQLite and PostgreSQL share, with
 * `?` placeholders. Both drivers return integers as numbers; flags are stored as 0 and 1, and times as epoch
 * milliseconds.
 */
export interface Sql {
  readonly dialect: "sqlite" | "postgres";
  all<Row>(statement: string, values?: readonly SqlValue[]): Promise<Row[]>;
  /** Resolves to the number of rows that changed. */
  run(statement: string, values?: readonly SqlValue[]): Promise<number>;
}

/** A whole unit of work on the store. Its input and output cross a thread boundary, so both are plain data. */
export interface Operation<Input, Output> {
  /**
   * `read` changes nothing. `scan` is a read that may take long, and runs where it cannot delay a commit. `write` is
   * one transaction that is on disk when it resolves.
   */
  readonly mode: "read" | "scan" | "write";
  run(sql: Sql, input: Input): Promise<Output>;
  /**
   * True for a write that nobody relies on until a later one. It survives the process at once, and may leave it to that
   * later write to survive a power cut, since a log reaches the disk in order.
   */
  mayDeferFlush?(input: Input): boolean;
}

const operation =
  (mode: Operation<unknown, unknown>["mode"]) =>
  <Input, Output>(run: (sql: Sql, input: Input) => Promise<Output>): Operation<Input, Output> => ({ mode, run });

export const read = operation("read");
export const scan = operation("scan");
export const write = operation("write");
