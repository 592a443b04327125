import { type Command, InvalidArgumentError, Option } from "commander";
import { USAGE_GROUPS } from "../../store/records/usage.ts";

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

export function addObserveCommands(program: Command): void {
  program
    .command("dashboard")
    .description("open the dashboard in a browser, signed in")
    .option("--print", "print the sign-in link instead of opening it")
    .action(async (options) => (await import("../observe/dashboard.ts")).openDashboard(options));

  program
    .command("turns")
    .description("list the latest turns, or explain one")
    .argument("[id]", "a turn's id, which is also its request id in the log")
    .option("--thread <id>", "only the turns of this thread")
    .option("--tenant <name>", "only the turns of this tenant")
    .option("--limit <count>", "how many to list", wholeNumber, 20)
    .option("--json", "print JSON")
    .action(async (id, options) => {
      const { listTurns, showTurn } = await import("../observe/turns.ts");
      await (id === undefined ? listTurns(options) : showTurn(id, options));
    });

  program
    .command("usage")
    .description("show tokens and cost")
    .addOption(new Option("--by <group>", "what each row stands for").choices(USAGE_GROUPS).default("model"))
    .option("--since <time>", "a span such as 24h or 7d, or a date such as 2026-01-31", "30d")
    .option("--tenant <name>", "only the usage of this tenant")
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
