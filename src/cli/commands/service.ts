import type { Command } from "commander";
import { locateHome, openHome } from "../../config/home.ts";

export function addServiceCommand(program: Command): void {
  const service = program.command("service").description("start the gateway at login");
  service
    .command("install")
    .description("register it with systemd, launchd or Task Scheduler")
    .action(async () => (await import("../service/install.ts")).installService(openHome()));
  service
    .command("uninstall")
    .description("stop it and remove that registration")
    .action(async () => (await import("../service/install.ts")).uninstallService(locateHome()));
}
