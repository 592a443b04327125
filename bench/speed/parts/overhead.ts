// What a full ledger, and what recall and steering, add to a growing 400 KB thread.
import { noChanges } from "#dist/continuity/transaction.js";
import type { Store } from "#dist/store/store.js";
import { digest } from "#dist/wire/digest.js";
import { withStoreIn } from "../../recall/scratch-store.ts";
import { compare, warmUp } from "../compare.ts";
import { MARK } from "../content.ts";
import { atMost, figure, table } from "../figures.ts";
import { type Findings, progress, type Run } from "../run.ts";
import { ADMIN_TOKEN, type Subject, throwawayHome } from "../subject.ts";
import { laneOf, type Thread } from "../thread.ts";
import { Trial } from "../workload.ts";

const LEDGER_ENTRIES = 1_000_000;
const ENTRIES_PER_THREAD = 2_000;
const STEER_EVERY = 12;

export async function overhead(run: Run): Promise<Findings> {
  const { routes, scale } = run;
  progress("overhead: filling a ledger");
  const home = throwawayHome();
  await fillLedger(home, LEDGER_ENTRIES * scale);
  const subjects = [
    await run.startGateway(),
    await run.startGateway({ home }),
    await run.startGateway({ recall: true }),
  ];
  const rows = routes.map((route) =>
    subjects.map((subject) => {
      const trial = new Trial(laneOf(subject, route), { kind: "growing", size: "400KB", paced: false });
      if (subject.recall)
        trial.beforeTurn = async (thread, turn) => void (turn % STEER_EVERY || (await steer(subject, thread)));
      return trial;
    }),
  );
  progress("overhead: measuring");
  await warmUp(rows.flat(), 1_440 * scale);
  const samples = await compare(rows.flat(), { turns: 24 * scale, rounds: 36 });
  for (const subject of subjects) await subject.stop();

  const costs = rows.map((trials) => trials.map((trial) => samples.get(trial)?.cpuMsPerTurn ?? Number.NaN));
  const ratios = (column: number) => costs.map((row) => (row[column] as number) / (row[0] as number));
  const head = ["route", "CPU: plain", "CPU: full ledger", "CPU: recall and steering"];
  return {
    verdicts: [
      atMost("CPU, a million ledger entries against none", 1.2, "×", ratios(1)),
      atMost("CPU, recall and steering on against off", 1.5, "×", ratios(2)),
    ],
    tables: [
      table(
        "overhead",
        head,
        costs.map((row, at) => [routes[at]?.name ?? "", ...row.map(figure)]),
      ),
    ],
  };
}

async function steer({ url }: Subject, thread: Thread): Promise<void> {
  const response = await fetch(`${url}/api/threads/${thread.id}/inbox`, {
    method: "POST",
    headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({ text: `${MARK.steer} Leave the lexer as it is.` }),
  });
  const answer = await response.text();
  if (!response.ok) throw new Error(`A steering message was refused: ${answer}`);
  thread.steers++;
}

/** The keys are digests, as real ones are. They go in sorted, which saves a minute and leaves the same index. */
function fillLedger(dir: string, count: number): Promise<void> {
  const keys = Array.from({ length: count }, (_, at) => digest(String(at))).sort();
  const [destination, account] = keys;
  const issuer = JSON.stringify({ provider: "openai", protocol: "responses", destination, model: "gpt-5.5", account });
  return withStoreIn(dir, undefined, async (store) => {
    for (let first = 0; first < count; first += ENTRIES_PER_THREAD) {
      const thread = await earlierThread(store, `earlier-${first}`);
      const entries = keys.slice(first, first + ENTRIES_PER_THREAD).map((key) => ({ key, issuer, state: null }));
      await store.commitTurn({ ...thread, changes: { ...noChanges(), entries } });
    }
  });
}

/** Makes a thread for what is put into a store beforehand to be committed to. */
export async function earlierThread(store: Store, name: string) {
  const thread = { tenant: "default", thread: name, epoch: "earlier", at: Date.now() };
  await store.enterThread({
    ...{ ...thread, protocol: "responses", parent: null, project: null, directory: null, prompt: null },
    ...{ runId: null, recall: false, noStore: false, affinity: {}, inherited: [] },
  });
  return thread;
}
