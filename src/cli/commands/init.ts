import type { Command } from "commander";

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("answer a few questions and write the config")
    .option("-y, --yes", "ask nothing: take the agents' own logins and the keys in the environment")
    .action(async (options: { yes?: boolean }) => (await import("../init.ts")).init(options));
}
