import { FailureError } from "../../conversation/failure.ts";
import type { Sql } from "../sql.ts";
import type { Connection } from "./connection.ts";
import { explain } from "./failures.ts";

export type Work = (sql: Sql) => Promise<unknown>;

/**
 * Runs several writes in one transaction, so that they share one wait for the disk. One that throws is undone alone.
 * If the store itself fails, or `guard` throws at the start, they all do.
 */
export async function commitGroup(
  connection: Connection,
  file: string,
  group: readonly Work[],
  guard?: Work,
): Promise<PromiseSettledResult<unknown>[]> {
  try {
    return await connection.transaction("IMMEDIATE", async () => {
      await guard?.(connection);
      const results: PromiseSettledResult<unknown>[] = [];
      for (const work of group) {
        if (group.length === 1) results.push({ status: "fulfilled", value: await work(connection) });
        else results.push(await underSavepoint(connection, file, work));
      }
      return results;
    });
  } catch (error) {
    const reason = explain(error, file);
    return group.map(() => ({ status: "rejected", reason }));
  }
}

async function underSavepoint(
  connection: Connection,
  file: string,
  work: Work,
): Promise<PromiseSettledResult<unknown>> {
  connection.command("SAVEPOINT operation");
  let result: PromiseSettledResult<unknown>;
  try {
    result = { status: "fulfilled", value: await work(connection) };
  } catch (reason) {
    if (!(reason instanceof FailureError) && explain(reason, file) !== reason) throw reason;
    connection.command("ROLLBACK TO operation");
    result = { status: "rejected", reason };
  }
  connection.command("RELEASE operation");
  return result;
}
