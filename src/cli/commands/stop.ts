import type { Command } from "commander";
import { print } from "../output.ts";

export function addStopCommand(program: Command): void {
  program
    .command("stop")
    .description("let the turns in flight finish, then stop the gateway")
    .action(async () => {
      const { findGateway } = await import("../gateway-client.ts");
      const { stopGateway } = await import("../gateway-process.ts");
      const gateway = await findGateway();
      if (gateway) await stopGateway(gateway);
      print(gateway ? `Stopped the gateway at ${gateway.url}.` : "The gateway is not running.");
    });
}
