import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toolLoop, traces } from "../support/agent-scripts.ts";
import { spawnGateway, startGateway } from "../support/gateway.ts";
import { codexOn, pairs, stage } from "./matrix.ts";

async function expectFinishedTask(codex, sim) {
  const outcome = await codex.run("Run a command, then write a note.");
  expect(sim.problems).toEqual([]);
  expect(outcome.code, outcome.output).toBe(0);
  expect(outcome.stdout).toContain(`${traces.finished}\n${traces.commandOutput}`);
  expect(readFileSync(join(codex.work, traces.file), "utf8")).toBe(`${traces.fileText}\n`);
  const steps = sim.requests.at(-1).view.history.filter((entry) => entry.state.length > 0);
  expect(steps, "both steps come back with their reasoning").toHaveLength(2);
}

test.each(pairs(0))("Codex runs a command and edits a file in the %s dialect on %s", async (dialect, type) => {
  const { sim, config, model } = await stage(dialect, type, toolLoop);
  await expectFinishedTask(codexOn(await startGateway(config), { model }), sim);
});

test.each(pairs(1))("and does so in the %s dialect on %s with the gateway killed midway", async (dialect, type) => {
  const { sim, config, model } = await stage(dialect, type, toolLoop);
  const gateway = await spawnGateway(config);
  const killed = gateway.process;
  sim.reply(toolLoop, async () => {
    await gateway.restart();
    return { reasoning: false, text: "Nobody hears this." };
  });
  await expectFinishedTask(codexOn(gateway, { model }), sim);
  expect(killed.signalCode).toBe("SIGKILL");
});
