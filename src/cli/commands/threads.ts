import { type Command, InvalidArgumentError } from "commander";
import { tenantName } from "./keys.ts";
import { listing } from "./listing.ts";

const actions = () => import("../threads/actions.ts");
const files = () => import("../threads/files.ts");
const forTenant = (command: Command) =>
  command.option("--tenant <name>", "whose thread (default: your own)", tenantName);

export function addSteerCommand(program: Command): void {
  forTenant(program.command("steer"))
    .description("send a message to a running agent")
    .usage("[options] [thread] <text>")
    .argument("[thread]", "a thread's id, or its start; by default the one running in this directory")
    .argument("[text]", "the message, in quotes; - reads it from standard input")
    .allowExcessArguments()
    .option("--queue", "deliver it when the model would otherwise stop")
    .option("--run <id>", 'for this run only ("current" for the one under way); if that ends, before the next prompt')
    .option("--id <id>", "your own id for the message, which makes it safe to send again")
    .option("--wait", "wait until the model has read it")
    .option("--json", "print the entry as JSON")
    .action(async (_thread, _text, options, { args }) => (await import("../threads/steer.ts")).steer(args, options));
}

export function addThreadsCommand(program: Command): void {
  const threads = program.command("threads").description("list, inspect, move, delete, export and import threads");
  const add = (usage: string, description: string) => forTenant(threads.command(usage).description(description));

  listing(threads, "list threads, newest first")
    .option("--tenant <name>", "only this tenant's")
    .option("--limit <n>", "how many", count, 30)
    .action(async (options) => (await actions()).list(options));
  add("show <thread>", "show a thread and its inbox")
    .option("--json", "print JSON")
    .action(async (thread, options) => (await actions()).show(thread, options));
  add("move <thread> [model]", "send a thread's next requests to another model or combo")
    .option("--undo", "go by the model that the agent asks for again")
    .action(async (thread, model, options) => (await actions()).move(thread, model, options));
  add("cancel <thread> <entry>", "cancel a pending inbox entry").action(async (thread, entry, options) =>
    (await actions()).cancelEntry(thread, entry, options),
  );
  add("delete <thread>", "remove all that is held for a thread, named by its whole id").action(
    async (thread, options) => (await actions()).remove(thread, options),
  );
  add("export [threads...]", "write threads as JSON Lines, with secrets redacted; by default all")
    .option("-o, --output <file>", "append to this file, in place of printing")
    .action(async (ids, options) => (await files()).exportThreads(ids, options));
  add("import <file>", "read exported threads; - is standard input").action(async (file, options) =>
    (await files()).importThreads(file, options),
  );
}

function count(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}
