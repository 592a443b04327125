import { expect, test } from "vitest";
import { runCommand } from "../support/agent-scripts.ts";
import { hasTmux, openClaude } from "../support/clients/terminal.ts";
import { lastHistory, MODELS, useWorld } from "../support/world.ts";
import { saidIn, showThread, states, steerFrom } from "./inbox.ts";

const world = useWorld();

test.skipIf(!hasTmux)(
  "the interactive Claude Code is steered, interrupted and resumed (needs tmux)",
  async () => {
    const sim = world.sims.messages;
    const claude = openClaude(world.gateway.url, "--model", MODELS.messages, "--allowedTools", "Bash(echo:*)");
    const steer = (...args: string[]) => steerFrom(claude.work, world.gateway, ...args);
    const patiently = { timeout: 50_000 };
    let thread = "";
    const replies = [
      async (view) => {
        ({ thread } = await steer("--id", "read", "<Use staging.>"));
        return { calls: [runCommand()(view)[0]!()] };
      },
      () => ({ items: [{ reasoning: "Hm." }, { text: "<Switching.>" }, { wait: new Promise(() => {}) }] }),
      () => "<Carried on.>",
      () => "<Shipped.>",
    ];
    sim.script = (view) => (view.tools.length === 0 ? "A title" : replies.shift()!(view));

    claude.start("<Migrate.>");
    await claude.shows("<Switching.>");
    await steer("--id", "missed", "--run", "current", "<Keep the old table.>");
    claude.press("Escape");
    await claude.shows("Interrupted");
    await expect.poll(async () => (await showThread(world.gateway, thread)).running, patiently).toBe(false);
    expect(await states(world.gateway, thread)).toEqual({ read: "adopted", missed: "pending" });

    await claude.enter("<Carry on.>");
    await claude.shows("<Carried on.>");
    await claude.enter("/exit");
    await claude.exited();
    claude.start("--continue", "<Ship it.>");
    await claude.shows("<Shipped.>");
    expect(saidIn(lastHistory(sim))).toEqual([
      "user: Migrate.",
      "result",
      "user: Use staging.",
      "assistant: Switching.",
      "user: Keep the old table.",
      "user: Carry on.",
      "assistant: Carried on.",
      "user: Ship it.",
    ]);
  },
  180_000,
);
