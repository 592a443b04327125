import type { Retention } from "../../config/schema.ts";
import { print, printJson } from "../output.ts";
import type { Api } from "./with-api.ts";

const PATH = "/native-reasoning-retention";

export interface RetentionFlags {
  modelSwitch?: "on" | "off";
  accountSwitch?: "on" | "off";
  reset?: boolean;
  json?: boolean;
}

export async function retention(api: Api, { modelSwitch, accountSwitch, reset, json }: RetentionFlags): Promise<void> {
  const patch = {
    modelSwitch: modelSwitch && modelSwitch === "on",
    accountSwitch: accountSwitch && accountSwitch === "on",
  };
  const changing = reset || modelSwitch || accountSwitch;
  const switches = await (changing ? api<Retention>("PUT", PATH, reset ? null : patch) : api<Retention>("GET", PATH));
  if (json) return printJson(switches);
  const line = (name: string, on: boolean, change: string) =>
    `${name.padEnd(15)} ${on ? "on " : "off"}  reasoning is ${on ? "sent" : "withheld"} after a change of ${change}`;
  print(line("model switch", switches.modelSwitch, "model"));
  print(line("account switch", switches.accountSwitch, "account"));
}
