// The entry point of a store thread: the one that writes, or the one that scans.
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import { FailureError } from "../../conversation/failure.ts";
import { operationNamed } from "../database.ts";
import { checkVersion } from "../migrate.ts";
import { selectMeta } from "../operations/meta.ts";
import type { Sql } from "../sql.ts";
import { Connection } from "./connection.ts";
import { explain } from "./failures.ts";
import { checkFiles } from "./files.ts";
import { commitGroup } from "./group-commit.ts";
import type { Answer, Call, ThreadSetup } from "./thread.ts";
import { tidy } from "./tidy.ts";

const MAX_GROUP = 128;
const QUIET_MS = 2_000;

const port = parentPort as MessagePort;
const { file, ids, access } = workerData as ThreadSetup;
let connection: Connection | undefined;
/** Whether a call has come since tidying began. */
let disturbed = false;
let queue = Promise.resolve();
const quiet = access === "write" ? setTimeout(tidySoon, QUIET_MS).unref() : undefined;

port.on("message", (first: Call | "close") => {
  disturbed = true;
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
    checkFiles(file, ids);
    connection ??= new Connection(file, access);
    const sql = connection;
    if (access === "write") {
      sql.flushCommits(calls.some(([name, input]) => !operationNamed(name).mayDeferFlush?.(input)));
      return await commitGroup(sql, file, group, async () => checkVersion(await selectMeta(sql, "version"), file));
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

/** A step at a time, and only until the next call comes. */
function tidySoon(): void {
  disturbed = false;
  const step = () => {
    queue = queue.then(async () => {
      if (!disturbed && connection !== undefined && (await tidy(connection))) setImmediate(step);
    });
  };
  step();
}
