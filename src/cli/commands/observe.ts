import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import { PURPOSES } from "../../store/records/turn.ts";
import { USAGE_GROUPS } from "../../store/records/usage.ts";

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

function withScope(command: Command, defaultSince?: string): Command {
  return command
    .option("--since <time>", "today, yesterday, a span such as 24h or 7d, or a date such as 2026-01-31", defaultSince)
    .option("--until <time>", "the same; a day counts whole")
    .option("--time-zone <name>", "whose days are meant, such as UTC (default: this machine's)")
    .option("--thread <id>", "only this thread; the start of its id is enough")
    .option("--project <name>", "only this project")
    .addOption(new Option("--purpose <purpose>", "only the model calls with this purpose").choices(PURPOSES))
    .option("--tenant <name>", "only this tenant");
}

export function addObserveCommands(program: Command): void {
  program
    .command("dashboard")
    .description("open the dashboard in a browser, signed in")
    .option("--print", "print the sign-in link instead of opening it")
    .action(async (options) => (await import("../observe/dashboard.ts")).openDashboard(options));

  withScope(program.command("turns"))
    .description("list the latest turns, or explain one")
    .argument("[id]", "a turn's id, or the start of it. It is also its request id in the log")
    .option("--failed", "only those that failed")
    .option("--missed", "only those that missed the cache")
    .option("--search <words>", "only those with these words in an id, a project, a model or a failure")
    .option("--costliest", "the most expensive first")
    .option("--limit <count>", "how many to list", wholeNumber, 20)
    .option("--request", "print the turn's captured request")
    .option("--reply", "print the provider's captured reply")
    .option(
      "--attempt <number>",
      "with those: which attempt, or 0 for the client's request (default: the last)",
      wholeNumber,
    )
    .option("--json", "print JSON")
    .action(async (id, options) => {
      if (options.request || options.reply) return (await import("../observe/capture.ts")).showCapture(id, options);
      const { listTurns, showTurn } = await import("../observe/turns.ts");
      await (id === undefined ? listTurns(options) : showTurn(id, options));
    });

  program
    .command("capture")
    .description("keep each turn's requests and replies, or show whether they are kept")
    .addArgument(new Argument("[action]", "`clear` removes what has been kept").choices(["on", "off", "clear"]))
    .option("--json", "print JSON")
    .action(async (action, options) => (await import("../observe/capture.ts")).capture(action, options));

  withScope(program.command("usage"), "30d")
    .description("show tokens and cost")
    .addOption(new Option("--by <group>", "what each row stands for").choices(USAGE_GROUPS).default("model"))
    .option("--limit <count>", "list only this many of the most expensive", wholeNumber)
    .option("--json", "print JSON")
    .action(async (options) => (await import("../observe/usage.ts")).showUsage(options));

  program
    .command("logs")
    .description("show the end of the gateway's log")
    .option("-f, --follow", "keep printing new lines")
    .option("-n, --lines <count>", "how many lines to start with", wholeNumber, 50)
    .option("--json", "print the lines as they are stored")
    .action(async (options) => (await import("../observe/logs.ts")).showLogs(options));
}
