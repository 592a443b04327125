import type { Command } from "commander";

/** A group's `list`, which may be left out. It therefore also gets any mistyped command, and has to name that as one. */
export function listing(group: Command, description: string): Command {
  return group
    .command("list", { isDefault: true })
    .description(description)
    .option("--json", "print JSON")
    .allowExcessArguments()
    .hook("preAction", ({ args: [word] }) => {
      const names = group.commands.map((command) => command.name()).join(", ");
      if (word !== undefined) group.error(`error: unknown command '${word}'. The commands are ${names}.`);
    });
}
