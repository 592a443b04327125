// What a project rule, lessons, a brief and capture together add to a growing 400 KB thread.
import { hash } from "node:crypto";
import { launchPath } from "#dist/config/launch.js";
import { noChanges } from "#dist/continuity/transaction.js";
import { lessonOf } from "#dist/model/repairs/lessons.js";
import { withStoreIn } from "../../recall/scratch-store.ts";
import { compare, warmUp } from "../compare.ts";
import { atMost, figure, mean, table } from "../figures.ts";
import { PROVIDERS } from "../routes.ts";
import { type Findings, progress, type Run } from "../run.ts";
import { ADMIN_TOKEN, type Subject, throwawayHome } from "../subject.ts";
import { laneOf } from "../thread.ts";
import { Trial } from "../workload.ts";
import { earlierThread } from "./overhead.ts";

const FOLDER = "/srv/benchmark";
const PROTOCOLS = {
  openai: "responses",
  chatgpt: "responses",
  anthropic: "messages",
  gemini: "gemini",
  chat: "chat",
} as const;

export async function features(run: Run): Promise<Findings> {
  progress("features");
  // A brief needs memory, which has a cost of its own. So "off" is measured both without memory and with it.
  const subjects = [await run.startGateway(), await run.startGateway({ recall: true }), await startWithFeatures(run)];
  const trials = subjects.map((subject) =>
    run.routes.map((route) => new Trial(laneOf(subject, route), { kind: "growing", size: "400KB", paced: false })),
  );
  await warmUp(trials.flat(), 1_440 * Math.min(2 * run.scale, 1));
  const samples = await compare(trials.flat(), { turns: 24, rounds: Math.ceil(24 * run.scale) });
  for (const subject of subjects) await subject.stop();

  const [off = [], memory = [], on = []] = trials.map((row) =>
    row.map((trial) => samples.get(trial)?.cpuMsPerTurn ?? Number.NaN),
  );
  const rows = run.routes.map(({ name }, at) => [name, figure(off[at]), figure(memory[at]), figure(on[at])]);
  const against = (name: string, costs: readonly number[]) =>
    atMost(`CPU with rules, lessons, a brief and capture on, against ${name}`, 1.5, "×", [mean(on) / mean(costs)]);
  return {
    verdicts: [against("the defaults", off), against("memory alone", memory)],
    tables: [table("features", ["route", "CPU: defaults", "CPU: memory alone", "CPU: all on"], rows)],
  };
}

async function startWithFeatures(run: Run): Promise<Subject> {
  const home = throwawayHome();
  const lessons = PROVIDERS.map(({ name, model, path }) => {
    const destination = hash("sha256", run.upstream.url + path).slice(0, 16);
    const issuer = { provider: name, protocol: PROTOCOLS[name], destination, model, account: "" };
    return lessonOf(issuer, { type: "omit", path: "parallel_tool_calls" });
  });
  await withStoreIn(home, undefined, async (store) => {
    await store.commitTurn({ ...(await earlierThread(store, "taught")), changes: { ...noChanges(), lessons } });
  });
  const config = {
    projects: { [FOLDER]: { allow: PROVIDERS.map(({ name }) => `${name}/*`), memory: "private" } },
    memory: { enabled: true, brief: true },
    capture: { enabled: true },
  };
  const subject = await run.startGateway({ home, recall: true, config });
  const pinned = await fetch(`${subject.url}/api/memory/notes`, {
    method: "POST",
    headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({ project: FOLDER, text: "The lexer is generated. Change the grammar, not its output." }),
  });
  if (!pinned.ok) throw new Error(`A note was refused: ${await pinned.text()}`);
  return { ...subject, url: subject.url + launchPath({ folder: FOLDER }) };
}
