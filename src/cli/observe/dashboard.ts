import { spawn } from "node:child_process";
import { locateDemoHome } from "../demo/home.ts";
import { findGateway, type GatewayClient, requireGateway } from "../gateway-client.ts";
import { print } from "../output.ts";

export async function signInLink(gateway: GatewayClient): Promise<string> {
  const { code } = await gateway.call<{ code: string }>("POST", "/api/sign-in-codes");
  return `${gateway.url}/#code=${code}`;
}

export async function openDashboard(options: { print?: boolean }): Promise<void> {
  const gateway = (await findGateway()) ?? (await findGateway(locateDemoHome())) ?? (await requireGateway());
  const link = await signInLink(gateway);
  if (options.print) return print(link);
  openBrowser(link);
  print(`If no browser opens, go to this link. It works once, within five minutes.\n${link}`);
}

function openBrowser(link: string): void {
  const [command, ...args] = opener();
  // On a machine with no browser, the printed link is the answer.
  spawn(command, [...args, link], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

function opener(): [string, ...string[]] {
  if (process.env.BROWSER) return [process.env.BROWSER];
  if (process.platform === "win32") return ["rundll32", "url.dll,FileProtocolHandler"];
  return [process.platform === "darwin" ? "open" : "xdg-open"];
}
