import { type Command, InvalidArgumentError } from "commander";

const actions = () => import("../memory/actions.ts");
const notes = () => import("../memory/notes.ts");

export function addMemoryCommand(program: Command): void {
  const memory = program.command("memory").description("carry what was said into later conversations");
  const onStore = (usage: string, description: string) =>
    memory.command(usage).description(description).option("--tenant <name>", "whose memory", "default");

  memory
    .command("on")
    .description("store conversations, and give new threads a brief and the recall tool")
    .action(async () => (await actions()).switchMemory(true));
  memory
    .command("off")
    .description("stop storing conversations; what is stored stays")
    .action(async () => (await actions()).switchMemory(false));
  const onNotes = (usage: string, description: string) =>
    memory.command(usage).description(description).option("--tenant <name>", "whose memory (default: your own)");
  const inProject = (usage: string, description: string) =>
    onNotes(usage, description)
      .option("--project <name>", "a project's name or folder, if not the one that you are in")
      .option("--json", "print JSON");
  inProject("brief", "print the brief that a new thread would open with").action(async (options) =>
    (await notes()).showBrief(options),
  );
  inProject("add <text...>", "pin a note, for every brief of the project").action(async (words, options) =>
    (await notes()).addNote(words.join(" "), options),
  );
  inProject("list", "list the project's notes")
    .option("--all", "those of every project, and superseded ones too")
    .action(async (options) => (await notes()).listNotes(options));
  onNotes("show <id>", "show a note with its sources, or a memory")
    .option("--json", "print JSON")
    .action(async (id, options) => (await notes()).show(id, options));
  onNotes("confirm <id>", "pin a note that a model proposed or distilled").action(async (id, options) =>
    (await notes()).confirmNote(id, options),
  );
  memory
    .command("search <words...>")
    .description("search as the model does")
    .option("--tenant <name>", "whose memory (default: your own)")
    .option("--project <name>", "only in this project: a folder such as ., or a name from `memory stats`")
    .option("--thread <id>", "only in this thread")
    .option("--limit <n>", "how many hits", hitCount, 10)
    .option("--json", "print whole items as JSON")
    .action(async (words, options) => (await actions()).search(words.join(" "), options));
  onStore("distil", "have the model in routes.notes make notes of what it has not read yet")
    .alias("distill")
    .option("--project <name>", "only this project, by its name or folder")
    .option("--thread <id>", "only this thread")
    .option("--estimate", "only say what it would take")
    .option("--retry", "also the stretches that were given up")
    .option("-y, --yes", "do not ask first")
    .option("--json", "print the counts as JSON")
    .action(async (options) => (await import("../memory/distil.ts")).distil(options));
  onStore("forget [ids...]", "forget memories and notes by id, or all that match the options")
    .option("--project <name>", "those of this project")
    .option("--thread <id>", "those of this thread")
    .option("--containing <text>", "those that hold this text")
    .option("-y, --yes", "do not ask first")
    .action(async (ids, options) => (await actions()).forgetMemories(ids, options));
  onStore("stats", "show what is stored, by project")
    .option("--json", "print JSON")
    .action(async (options) => (await actions()).showStats(options));
  onStore("import [paths...]", "import the transcripts that Codex and Claude Code keep on disk")
    .option("--project <name>", "in place of each transcript's working directory")
    .option("--json", "print the counts as JSON")
    .action(async (paths, options) => (await import("../memory/import.ts")).importTranscripts(paths, options));
  onStore("no-store <thread>", "let a thread recall, but remember nothing more from it")
    .option("--undo", "lift the mark")
    .action(async (thread, options) => (await actions()).markNoStore(thread, options));
}

function hitCount(text: string): number {
  if (!/^([1-9]\d?|100)$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 to 100.");
  return Number(text);
}
