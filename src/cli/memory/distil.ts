import { setTimeout as sleep } from "node:timers/promises";
import type { Estimate, Progress } from "../../memory/notes/distil.ts";
import { distilRound } from "../../memory/notes/rounds.ts";
import { confirm, isInteractive } from "../ask.ts";
import type { GatewayClient } from "../gateway-client.ts";
import { notify, print, printJson } from "../output.ts";
import { withGateway } from "../with-gateway.ts";
import { projectNamed } from "./project.ts";

export interface DistilOptions {
  tenant: string;
  project?: string;
  thread?: string;
  retry?: boolean;
  estimate?: boolean;
  yes?: boolean;
  json?: boolean;
}

const PATH = "/api/memory/distil";
const WAIT_MS = 1_000;
/** The gateway has its own deadlines for a model call. */
const LONGEST_MS = 60 * 60_000;

const count = (n: number, one: string, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

export function distil(options: DistilOptions): Promise<void> {
  const { tenant, thread, json } = options;
  if (thread?.trim() === "") throw new Error("--thread must not be empty.");
  const scope = { project: options.project === undefined ? undefined : projectNamed(options.project), thread };
  return withGateway(async (gateway) => {
    if (options.retry && !options.estimate)
      await gateway.call("POST", `${PATH}/retry`, { query: { tenant }, body: scope });
    const signal = AbortSignal.timeout(LONGEST_MS);
    const estimate = await gateway.call<Estimate>("GET", PATH, { query: { tenant, ...scope }, signal });
    if (options.estimate && json) return printJson(estimate);
    (json ? notify : print)(describe(estimate));
    if (options.estimate || (estimate.threads.length === 0 && !json)) return;
    // The user has named the model and set its limit, so a script need not say yes as well.
    if (estimate.threads.length > 0 && !options.yes && isInteractive() && !(await confirm("Go on?"))) {
      return print("Nothing was sent.");
    }
    const total = await distilAll(gateway, tenant, estimate);
    if (total.stopped !== null || total.givenUp > 0) process.exitCode = 1;
    if (json) return printJson(total);
    print(
      `Stored ${count(total.notes, "note")} from ${count(total.messages, "message")}, for ${count(total.tokens, "token")}.`,
    );
    if (total.givenUp > 0) print(`Gave up on ${count(total.givenUp, "stretch", "stretches")}. --retry tries again.`);
    if (total.stopped !== null) notify(`Stopped early. ${total.stopped} The same command goes on from here.`);
  });
}

function describe({ model, threads, notAllowed, input, output, cost, tokensLeftToday }: Estimate): string {
  const barred =
    notAllowed > 0 ? ` Left out, with no notes model that their rules allow: ${count(notAllowed, "thread")}.` : "";
  if (threads.length === 0) return `There is nothing to distil.${barred}`;
  const dollars = cost !== null && cost > 0 && cost < 0.01 ? "under $0.01" : `about $${cost?.toFixed(2)}`;
  const price = cost === null ? "at a price that is not known" : `for ${dollars}`;
  const limit =
    input + output > tokensLeftToday
      ? ` memory.notes.dailyTokens leaves ${tokensLeftToday.toLocaleString("en")} today, so it will stop early.`
      : "";
  const size = `${count(threads.length, "thread")} to distil, about ${count(input + output, "token")}`;
  return `Estimate: ${size} on ${model}, ${price}.${limit}${barred}`;
}

async function distilAll(gateway: GatewayClient, tenant: string, { threads }: Estimate) {
  const total = { threads: 0, messages: 0, notes: 0, tokens: 0, givenUp: 0, stopped: null as string | null };
  const next = ({ thread }: { thread: string }) =>
    gateway.call<Progress>("POST", PATH, {
      query: { tenant },
      body: { thread },
      signal: AbortSignal.timeout(LONGEST_MS),
    });
  const keys = threads.map((due) => ({ ...due, tenant }));
  let awaited: unknown;
  for await (const { key, progress, halts } of distilRound(keys, next, () => sleep(WAIT_MS, true))) {
    const tell = (text: string) => notify(`thread ${keys.indexOf(key) + 1} of ${threads.length}: ${text}`);
    if ("tokens" in progress) total.tokens += progress.tokens;
    if (progress.type === "done") total.threads += 1;
    if (progress.type === "noted") {
      total.messages += progress.messages;
      total.notes += progress.notes;
      tell(`${count(progress.notes, "note")} from ${count(progress.messages, "message")}`);
    }
    if (progress.type === "unusable") {
      total.givenUp += Number(progress.givenUp);
      tell(`${progress.why} ${progress.givenUp ? "Giving up on this stretch." : "Trying again."}`);
    }
    if (progress.type === "busy" && awaited !== key) tell("waiting for another process that is distilling it");
    if (progress.type === "busy") awaited = key;
    if (halts) total.stopped = whyStopped(progress);
  }
  return total;
}

function whyStopped(progress: Progress): string {
  if (progress.type === "spent")
    return "The next stretch would pass memory.notes.dailyTokens, which starts anew at midnight UTC.";
  return progress.type === "down" ? progress.why : "The model keeps giving answers that cannot be used.";
}
