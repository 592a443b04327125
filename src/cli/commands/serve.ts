import { type Command, InvalidArgumentError, Option } from "commander";
import { DEFAULT_HOST, DEFAULT_PORT } from "../../server/gateway.ts";

export function addServeCommand(program: Command): void {
  program
    .command("serve")
    .description("run the gateway in the foreground")
    .addOption(
      new Option("--port <port>", "the port to listen on; 0 takes a free one")
        .env("THROUGHLINE_PORT")
        .default(DEFAULT_PORT)
        .argParser(parsePort),
    )
    .option("--host <host>", "the address to listen on; any but loopback needs a client key", parseHost, DEFAULT_HOST)
    .option("--demo", "run on simulated providers, with simulated traffic and a throwaway store")
    .action(async ({ demo, ...options }: { host: string; port: number; demo?: boolean }) => {
      if (demo) return (await import("../demo/demo.ts")).serveDemo(options);
      const { serve } = await import("../serve.ts");
      await serve(options);
    });
}

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("A port is a number from 0 to 65535.");
}

function parseHost(text: string): string {
  if (/^[\w.:%[\]-]+$/.test(text)) return text.replace(/^\[(.*)\]$/, "$1");
  throw new InvalidArgumentError("A host is an address or a name, such as 127.0.0.1.");
}
