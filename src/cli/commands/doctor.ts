import { type Command, InvalidArgumentError } from "commander";
import type { DoctorOptions } from "../doctor/doctor.ts";

export function addDoctorCommand(program: Command): void {
  program
    .command("doctor")
    .description("check the config, store, port, providers and agents, and say how to fix any fault")
    .option("--timeout <seconds>", "how long to wait for providers", parseSeconds, 8)
    .option("--json", "print JSON")
    .action(async (options: DoctorOptions) => {
      const isWell = await (await import("../doctor/doctor.ts")).doctor(options);
      // A connection attempt that was given up on may hold the process for minutes.
      process.stdout.write("", () => process.exit(isWell ? 0 : 1));
    });
}

function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (seconds > 0 && seconds <= 3600) return seconds;
  throw new InvalidArgumentError("Expected a number of seconds, up to 3600.");
}
