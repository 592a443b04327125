import type { Command } from "commander";

export function addStatusCommand(program: Command): void {
  program
    .command("status")
    .description("show the gateway, its providers, and the target that each live thread is on")
    .option("--json", "print JSON")
    .action(async (options) => (await import("../status.ts")).showStatus(options));
}
