import { Argument, type Command, InvalidArgumentError } from "commander";
import type { RunOptions } from "../agents/run.ts";

const AGENTS = {
  codex: async () => (await import("../agents/codex.ts")).codex,
  claude: async () => (await import("../agents/claude.ts")).claude,
  opencode: async () => (await import("../agents/opencode.ts")).opencode,
};

export function addRunCommand(program: Command): void {
  program
    .command("run")
    .description("launch an agent through the gateway, starting the gateway if need be")
    .addArgument(new Argument("<agent>").choices(Object.keys(AGENTS)))
    .argument("[args...]", "the agent's own arguments, after --")
    .option("-m, --model <model>", "provider/model, or a combo")
    .option("--wait <time>", "when every target is limited, wait this long for one, such as 8h or 1h30m", parseSpan)
    .option("--from <thread>", "take over the work of a thread: its id, or last for this project's latest")
    .showHelpAfterError("(the agent's own options go after --, as in `throughline run claude -- --continue`)")
    .action(async (name: keyof typeof AGENTS, args: string[], options: RunOptions) => {
      const { run } = await import("../agents/run.ts");
      process.exitCode = await run(await AGENTS[name](), args, options);
    });
}

export function addSetupCommand(program: Command): void {
  program
    .command("setup")
    .description("make an agent always work through the gateway, or undo that")
    .addArgument(new Argument("<agent>").choices(["codex", "claude"]))
    .option("-m, --model <model>", "provider/model, or a combo")
    .option("--undo", "take the gateway out of the agent's settings")
    .option("-y, --yes", "go ahead despite warnings about earlier conversations")
    .action(async (name: "codex" | "claude", options: { model?: string; undo?: boolean; yes?: boolean }) => {
      const { setUp, undoSetup } = await import("../agents/setup.ts");
      await (options.undo ? undoSetup : setUp)(await AGENTS[name](), options);
    });
}

const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1_000 };
const PART = /(\d{1,6}(?:\.\d+)?) *(?:(d)(?:ays?)?|(h)(?:ours?|rs?)?|(m)(?:inutes?|ins?)?|(s)(?:econds?|ecs?)?) */g;

/** In milliseconds. A number with no unit is refused, but for 0, which means the same in all. */
function parseSpan(typed: string): number {
  const text = typed.trim().toLowerCase();
  if (text !== "0" && (text === "" || text.replace(PART, "") !== "")) {
    throw new InvalidArgumentError("Give a time with its unit, such as 8h, 90m or 1h30m.");
  }
  const parts = [...text.matchAll(PART)].map(([, count, ...units]) => Number(count) * (UNIT_MS[units.join("")] ?? 0));
  return Math.round(parts.reduce((sum, ms) => sum + ms, 0));
}
