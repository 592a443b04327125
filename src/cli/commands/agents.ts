import { Argument, type Command } from "commander";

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
    .showHelpAfterError("(the agent's own options go after --, as in `throughline run claude -- --continue`)")
    .action(async (name: keyof typeof AGENTS, args: string[], { model }: { model?: string }) => {
      const { run } = await import("../agents/run.ts");
      process.exitCode = await run(await AGENTS[name](), args, model);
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
