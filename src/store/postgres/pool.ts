import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { FailureError } from "../../conversation/failure.ts";
import { storeFailure } from "../failures.ts";
import type { Sql, SqlValue } from "../sql.ts";
import { explain, lostRace } from "./failures.ts";

export const NODE_APPLICATION = "throughline";

const CONNECT_TIMEOUT_MS = 5_000;
const MAX_TRIES = 5;
const MAX_PREPARED = 200;

/** A frozen node must not hold its locks, and a server that is set to commit lazily must not do so for us. */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '30s';
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`;

const { INT8, NUMERIC } = pg.types.builtins;
const types: pg.CustomTypesConfig = {
  getTypeParser: (id: number) => (id === INT8 || id === NUMERIC ? Number : pg.types.getTypeParser(id)),
};

export interface PoolOptions {
  readonly connections: number;
  /** Whether they are a serving node's, as opposed to a command's. The server shows this as their application. */
  readonly node?: boolean;
  /** How long a statement may take; for ever, if absent. */
  readonly timeoutMs?: number;
  /** Whether to plan each statement once. Long queries do better with a plan for their own values. */
  readonly prepare?: boolean;
}

/** Statements that open a transaction, at no extra round trip. `check` gets the last one's rows, and may throw. */
export interface Guard<Row> {
  readonly statements: string;
  check(rows: Row[]): void;
}

/** Connections to one database. A broken one is dropped, and the next operation makes another. */
export class Pool {
  readonly location: string;
  readonly #pool: pg.Pool;
  readonly #prepare: boolean;
  readonly #prepared = new Map<string, { name: string; text: string }>();

  constructor(url: string, { connections, node, timeoutMs, prepare = false }: PoolOptions) {
    this.location = locationOf(url);
    this.#prepare = prepare;
    this.#pool = new pg.Pool({
      connectionString: url,
      max: connections,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      query_timeout: timeoutMs,
      idleTimeoutMillis: 60_000,
      keepAlive: true,
      fallback_application_name: node ? NODE_APPLICATION : "throughline command",
      types,
    });
    // Whoever is using a connection hears of its loss through the statement. Unheard, these would end the process.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  /** Runs `work` on one connection. */
  async session<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect().catch((error) => Promise.reject(explain(error, this.location)));
    let broken = false;
    const query = async (statement: string, values: readonly SqlValue[] = []) => {
      if (broken) throw storeFailure("store_down", `The connection to ${this.location} was lost.`);
      try {
        const result = await client.query(values.length === 0 ? { text: statement } : this.#bind(statement, values));
        // Several statements in one text give a result each.
        return Array.isArray(result) ? (result.at(-1) as pg.QueryResult) : result;
      } catch (error) {
        const explained = explain(error, this.location);
        broken = explained instanceof FailureError && explained.failure.kind === "unavailable";
        throw explained;
      }
    };
    try {
      return await work({
        dialect: "postgres",
        all: async (statement, values) => (await query(statement, values)).rows,
        run: async (statement, values) => (await query(statement, values)).rowCount ?? 0,
      });
    } finally {
      client.release(broken);
    }
  }

  /** Runs `work` in a transaction, and again if that was the victim of a deadlock. */
  async transaction<Result, Row>(work: (sql: Sql) => Promise<Result>, guard?: Guard<Row>): Promise<Result> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.session((sql) => commit(sql, work, guard));
      } catch (error) {
        if (!lostRace(error)) throw error;
        if (tries === MAX_TRIES)
          throw storeFailure("store_busy", `The database at ${this.location} is too busy.`, error);
        await sleep(Math.random() * 10 * tries);
      }
    }
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  #bind(statement: string, values: readonly SqlValue[]): pg.QueryConfig {
    let prepared = this.#prepared.get(statement);
    if (prepared === undefined) {
      const text = numberPlaceholders(statement);
      if (!this.#prepare || this.#prepared.size >= MAX_PREPARED) return { text, values: [...values] };
      prepared = { name: `s${this.#prepared.size}`, text };
      this.#prepared.set(statement, prepared);
    }
    return { ...prepared, values: [...values] };
  }
}

async function commit<Result, Row>(sql: Sql, work: (sql: Sql) => Promise<Result>, guard?: Guard<Row>): Promise<Result> {
  try {
    const rows = await sql.all<Row>(guard ? `${BEGIN}; ${guard.statements}` : BEGIN);
    guard?.check(rows);
    const result = await work(sql);
    await sql.run("COMMIT");
    return result;
  } catch (error) {
    await sql.run("ROLLBACK").catch(() => {});
    throw error;
  }
}

function numberPlaceholders(statement: string): string {
  let count = 0;
  return statement.replace(/'[^']*'|"[^"]*"|\?/g, (match) => (match === "?" ? `$${++count}` : match));
}

/** Messages name the database, and must not give away the password, which may also be in the query. */
function locationOf(url: string): string {
  if (!/^postgres(ql)?:\/\//.test(url)) throw new Error("A PostgreSQL URL starts with postgres://.");
  try {
    const { host, port, database } = new pg.Client(url);
    return `postgres://${host}:${port}/${database ?? ""}`;
  } catch {
    throw new Error("The PostgreSQL URL is malformed. Percent-encode any special character in its password.");
  }
}
