import { figure, table } from "../figures.ts";
import type { Route } from "../routes.ts";
import { type Findings, progress, type Run } from "../run.ts";
import { laneOf, Thread } from "../thread.ts";
import { usageOf } from "../usage.ts";

const STREAMS = 1_000;
const PACE_MS = 50;
const TURNS = 50_000;
const AT_ONCE = 16;
const TURNS_PER_THREAD = 8;
const STAGES = 10;
/** How far the most memory of the last three stages may exceed that of the three before. */
const LEVEL = 1.05;

/** A thousand paced streams at once, and then many turns of short threads, over all routes in one process. */
export async function soak({ upstream, routes, scale, startGateway }: Run): Promise<Findings> {
  const gateway = await startGateway();
  const wrong: unknown[] = [];
  let threads = 0;
  let turns = 0;
  const converse = async (length: number) => {
    const thread = Thread.begin(laneOf(gateway, routes[threads++ % routes.length] as Route), 0);
    turns += length;
    for (let turn = 0; turn < length; turn++) await thread.turn().catch((error) => wrong.push(error));
  };

  progress("soak: paced streams");
  const streams = Math.ceil(STREAMS * scale);
  await upstream.pace(PACE_MS);
  await Promise.all(Array.from({ length: streams }, () => converse(1)));
  await upstream.pace(0);
  const resident = [usageOf(gateway.pid).residentMb];
  const done = [0];

  progress("soak: turns");
  turns = 0;
  for (let stage = 1; stage <= STAGES; stage++) {
    const work = async () => {
      while (turns < (TURNS * scale * stage) / STAGES) await converse(TURNS_PER_THREAD);
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    resident.push(usageOf(gateway.pid).residentMb);
    done.push(turns);
  }
  await gateway.stop();

  if (wrong.length > 0) console.error(wrong[0]);
  const [earlier, last] = [Math.max(...resident.slice(-6, -3)), Math.max(...resident.slice(-3))];
  const verdict = {
    subject: `${streams.toLocaleString("en")} paced streams at once; then ${turns.toLocaleString("en")} turns`,
    target: "no wrong answer; memory levels off",
    measured: `${wrong.length} wrong; ${figure(earlier)} MB, then ${figure(last)} MB`,
    met: wrong.length === 0 && last <= earlier * LEVEL,
  };
  const memory = table("soak", ["turns", ...done.map(String)], [["resident (MB)", ...resident.map(figure)]]);
  return { verdicts: [verdict], tables: [memory] };
}
