// The entry point of a store thread: the one that writes, or the one that scans.
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import { FailureError } from "../../conversation/failure.ts";
import { operationNamed } from "../database.ts";
import type { Sql } from "../sql.ts";
import { BUSY_TIMEOUT_MS, Connection } from "./connection.ts";
import { explain } from "./failures.ts";
import { commitGroup } from "./group-commit.ts";
import type { Answer, Call, ThreadSetup } from "./thread.ts";

const MAX_GROUP = 128;
const QUIET_MS = 2_000;

const port = parentPort as MessagePort;
const { file, access } = workerData as ThreadSetup;
let connection: Connection | undefined;
let queue = Promise.resolve();
const quiet = access === "write" ? setTimeout(emptyLog, QUIET_MS).unref() : undefined;

port.on("message", (first: Call | "close") => {
  const messages = [first];
  while (access === "write" && messages.length < MAX_GROUP) {
    const next = receiveMessageOnPort(port);
    if (next === undefined) break;
    messages.push(next.message);
  }
  queue = queue.then(() => serve(messages));
});

async function serve(messages: readonly (Call | "close")[]): Promise<void> {
  const calls = messages.filter((message) => message !== "close");
  if (calls.length > 0) port.postMessage((await settle(calls)).map(answerOf));
  quiet?.refresh();
  if (calls.length === messages.length) return;
  clearTimeout(quiet);
  connection?.close();
  port.close();
}

async function settle(calls: readonly Call[]): Promise<PromiseSettledResult<unknown>[]> {
  const group = calls.map(
    ([name, input]) =>
      (sql: Sql) =>
        operationNamed(name).run(sql, input),
  );
  try {
    connection ??= new Connection(file, access);
    const sql = connection;
    if (access === "write") {
      sql.flushCommits(calls.some(([name, input]) => !operationNamed(name).mayDeferFlush?.(input)));
      return await commitGroup(sql, file, group);
    }
    const values = await sql.transaction("DEFERRED", () => Promise.all(group.map((work) => work(sql))));
    return values.map((value) => ({ status: "fulfilled", value }));
  } catch (error) {
    return calls.map(() => ({ status: "rejected", reason: explain(error, file) }));
  }
}

function answerOf(result: PromiseSettledResult<unknown>): Answer {
  if (result.status === "fulfilled") return { value: result.value };
  const { reason } = result;
  if (reason instanceof FailureError) return { failure: reason.failure };
  // A driver's own class of error does not survive the crossing.
  return reason instanceof Error ? { error: reason.message, stack: reason.stack } : { error: String(reason) };
}

/** Deleted text stays in the write-ahead log until that is emptied. It never waits for a reader, as a commit would too. */
function emptyLog(): void {
  try {
    connection?.pragma("busy_timeout = 0");
    connection?.pragma("wal_checkpoint(TRUNCATE)");
  } catch {
    // The log is still whole, and the next quiet moment tries again.
  } finally {
    connection?.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
  }
}
