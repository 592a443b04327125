import type { Command } from "commander";

export function addLessonsCommand(program: Command): void {
  const lessons = program
    .command("lessons")
    .description("list what the gateway has learnt from providers' refusals")
    .option("--tenant <name>", "another tenant's")
    .option("--json", "print JSON")
    .action(async (options) => (await import("../lessons.ts")).listLessons(options));

  lessons
    .command("forget")
    .description("have new threads try without some lessons, or without all")
    .argument("[which]", "a lesson's id or the start of it, a provider, or provider/model")
    .action(async (which) => (await import("../lessons.ts")).forgetLessons(which, lessons.opts()));
}
