import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runCommand } from "../support/agent-scripts.ts";
import { claudeEnv } from "../support/clients/claude.ts";
import { createSandbox } from "../support/clients/index.ts";
import { hasTmux, openTerminal } from "../support/clients/terminal.ts";
import { lastHistory, MODELS, useWorld } from "../support/world.ts";
import { saidIn, showThread, states, steerFrom } from "./inbox.ts";

const world = useWorld();

function openClaude() {
  const sandbox = createSandbox();
  const env = claudeEnv(sandbox.home, world.gateway.url);
  const settled = { hasCompletedOnboarding: true, projects: { [sandbox.work]: { hasTrustDialogAccepted: true } } };
  mkdirSync(env.CLAUDE_CONFIG_DIR);
  writeFileSync(join(env.CLAUDE_CONFIG_DIR, ".claude.json"), JSON.stringify(settled));
  // It would ask before it used an API key.
  const terminal = openTerminal(sandbox, { ...env, ANTHROPIC_AUTH_TOKEN: "test-key" });
  onTestFinished(async () => {
    terminal.close();
    await sandbox.close();
  });
  const flags = ["--model", MODELS.messages, "--permission-mode", "default", "--allowedTools", "Bash(echo:*)"];
  return { ...terminal, work: sandbox.work, start: (...args: string[]) => terminal.start("claude", ...args, ...flags) };
}

test.skipIf(!hasTmux)(
  "the interactive Claude Code is steered, interrupted and resumed (needs tmux)",
  async () => {
    const sim = world.sims.messages;
    const claude = openClaude();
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
