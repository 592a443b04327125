import { type Command, Option } from "commander";
import type { ConnectOptions } from "../remote/connect.ts";

export function addConnectCommand(program: Command): void {
  program
    .command("connect")
    .description("use someone else's gateway with a client key, or undo that")
    .argument("[url]", "its address; without one, show the connection")
    .option("--key <key>", "the client key; by default $THROUGHLINE_KEY, else it is asked for or read from a pipe")
    .option("--forward-login", "let agents send it their own login too, for a provider that forwards it")
    .addOption(new Option("--undo", "go back to this machine's own gateway").conflicts(["key", "forwardLogin"]))
    .option("-y, --yes", "with --undo: go ahead despite warnings about earlier conversations")
    .action(async (url: string | undefined, options: ConnectOptions & { undo?: boolean }) => {
      const { connectTo, disconnect, showConnection } = await import("../remote/connect.ts");
      if (options.undo) return disconnect(options);
      if (url !== undefined) return connectTo(url, options);
      if (options.key || options.forwardLogin) throw new Error("Give the gateway's address too.");
      showConnection();
    });
}
