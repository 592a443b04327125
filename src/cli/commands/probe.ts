import { type Command, Option } from "commander";
import type { ProbeOptions } from "../probe.ts";

export function addProbeCommand(program: Command): void {
  program
    .command("probe <model>")
    .description("try a model with a few small requests, and say whether an agent can work with it")
    .addOption(
      new Option("--agent <agent>", "whose protocol to speak")
        .choices(["codex", "claude", "opencode"])
        .default("codex"),
    )
    .option("-y, --yes", "do not ask before spending")
    .option("--report [file]", "write the details, with no secrets, for a bug report (default: throughline-probe.json)")
    .option("--tenant <tenant>", "whose lessons to keep")
    .option("--json", "print JSON")
    .action(async (model: string, options: ProbeOptions) => {
      if (!(await (await import("../probe.ts")).probe(model, options))) process.exitCode = 1;
    });
}
