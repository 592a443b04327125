import type { Sql, SqlValue } from "../sql.ts";
import { type Binding, type Handle, openHandle, type Statement } from "./driver.ts";

const MAX_STATEMENTS = 200;
export const BUSY_TIMEOUT_MS = 10_000;

/** Both drivers bind a number as a float, which would make `at / ?` differ from PostgreSQL's. */
const binding = (value: SqlValue): Binding => (Number.isSafeInteger(value) ? BigInt(value as number) : value);

/** One connection. It blocks its thread, and is asynchronous only in form. */
export class Connection implements Sql {
  readonly dialect = "sqlite";
  readonly #handle: Handle;
  readonly #statements = new Map<string, Statement>();
  #flushes = true;

  constructor(file: string, access: "read" | "write") {
    this.#handle = openHandle(file, access === "read");
    try {
      this.#handle.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA cache_size = -4000`);
      if (access === "write") {
        this.#handle.exec(`PRAGMA synchronous = FULL; PRAGMA checkpoint_fullfsync = ON; PRAGMA secure_delete = ON;
          PRAGMA journal_size_limit = ${16 * 1024 * 1024}`);
      }
    } catch (error) {
      this.#handle.close();
      throw error;
    }
  }

  async all<Row>(statement: string, values: readonly SqlValue[] = []): Promise<Row[]> {
    return this.#prepare(statement).all(...values.map(binding)) as Row[];
  }

  async run(statement: string, values: readonly SqlValue[] = []): Promise<number> {
    return Number(this.#prepare(statement).run(...values.map(binding)).changes);
  }

  /** For a statement with no values and no result, such as `COMMIT`. */
  command(statement: string): void {
    this.#prepare(statement).run();
  }

  /** SQLite applies some pragmas as it compiles them, so these are never cached. */
  pragma(setting: string): void {
    this.#handle.exec(`PRAGMA ${setting}`);
  }

  /** Whether commits from now on wait for the disk. Checkpoints do either way. */
  flushCommits(flushes: boolean): void {
    if (flushes !== this.#flushes) this.pragma(`synchronous = ${flushes ? "FULL" : "NORMAL"}`);
    this.#flushes = flushes;
  }

  /** `DEFERRED` reads one snapshot; `IMMEDIATE` shuts out every other writer. One at a time. */
  async transaction<Result>(kind: "DEFERRED" | "IMMEDIATE", work: () => Promise<Result>): Promise<Result> {
    this.command(kind === "DEFERRED" ? "BEGIN" : "BEGIN IMMEDIATE");
    try {
      const result = await work();
      this.command("COMMIT");
      return result;
    } catch (error) {
      try {
        this.command("ROLLBACK");
      } catch {
        // After some errors, such as a full disk, SQLite has rolled back by itself.
      }
      throw error;
    }
  }

  close(): void {
    this.#handle.close();
  }

  #prepare(text: string): Statement {
    let statement = this.#statements.get(text);
    if (statement === undefined) {
      // Only statements whose text varies can fill the cache, and the few hot ones are soon back.
      if (this.#statements.size >= MAX_STATEMENTS) this.#statements.clear();
      statement = this.#handle.prepare(text);
      this.#statements.set(text, statement);
    }
    return statement;
  }
}
