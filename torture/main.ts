import { existsSync } from "node:fs";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { COUNTS, type Violation } from "./counts.ts";
import { STORES, type StoreName } from "./databases.ts";
import { SABOTAGES, withSabotage } from "./sabotage.ts";
import { type Outcome, type Settings, torture } from "./torture.ts";

const EXAMPLES = 3;

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above zero.");
  return Number(text);
}

function builtCheckout(path: string): string {
  if (!existsSync(join(path, "dist", "cli", "main.js"))) throw new InvalidArgumentError("It has no dist/cli/main.js.");
  return path;
}

const { store, sabotage, ...given } = new Command("npm run torture --")
  .addOption(new Option("--store <name>", "only this store").choices(STORES))
  .option("--seed <n>", "of every choice", count, 1)
  .option("--turns <n>", "successful turns, at least", count, 2_000)
  .option("--kills <n>", "kills, at least", count, 20)
  .option("--agents <n>", "agents at once", count, 12)
  .option("--minutes <n>", "the time allowed for each run", count, 30)
  .option("--restless", "hang up, steer and compact far more often")
  .option("--from <checkout>", "a built earlier release, which serves the first fifth of the turns", builtCheckout)
  .option("--keep", "keep the home, with the log and the evidence, even if there is no violation")
  .option("--sabotage", "break one safeguard at a time in a copy of the build, and expect the checker to object")
  .parse()
  .opts<Omit<Settings, "store"> & { store?: StoreName; sabotage?: boolean }>();

const settings: Omit<Settings, "store"> = {
  ...given,
  onProgress({ turns, kills }, violations) {
    const example = violations.length > 0 ? `, such as ${violations.at(-1)?.join(": ")}` : "";
    console.error(`${turns} turns, ${kills} kills, ${violations.length} violations${example}`);
  },
};
const table: Record<string, Record<string, number>> = {};
let passed = true;

if (sabotage) {
  for (const { name, expected, pace, ...patch } of SABOTAGES) {
    const isEnough = (violations: Violation[]) => violations.some(([count]) => expected.includes(count));
    const broken = { ...settings, ...pace, store: store ?? "sqlite", isEnough };
    const outcome = await withSabotage(patch, (dist) => torture({ ...broken, dist }));
    record(name, outcome);
    const noticed = isEnough(outcome.violations);
    console.log(`With the ${name} broken, the checker ${noticed ? "objects" : "FAILED TO OBJECT"}.`);
    passed &&= noticed;
  }
} else {
  for (const name of store ? [store] : STORES) {
    const outcome = await torture({ ...settings, store: name });
    record(name, outcome);
    if (!outcome.complete) console.log(`${name}: the time ran out before the turns, kills and features were reached.`);
    passed &&= outcome.complete && outcome.violations.length === 0;
  }
}
console.table(table);
process.exitCode = passed ? 0 : 1;

function record(column: string, { figures, violations, kept }: Outcome): void {
  for (const [row, figure] of Object.entries(figures)) table[row] = { ...table[row], [column]: figure };
  for (const row of COUNTS) {
    const details = violations.filter(([count]) => count === row).map(([, detail]) => detail);
    table[row] = { ...table[row], [column]: details.length };
    for (const detail of details.slice(0, sabotage ? 1 : EXAMPLES)) console.log(`${column}: ${row}: ${detail}`);
  }
  if (kept) console.log(`${column}: the evidence and the gateways' log are in ${kept}`);
}
