import { spawn } from "node:child_process";
import { requireGateway } from "../gateway-client.ts";
import { print } from "../output.ts";

export async function openDashboard(options: { print?: boolean }): Promise<void> {
  const gateway = await requireGateway();
  const { code } = await gateway.call<{ code: string }>("POST", "/api/sign-in-codes");
  const link = `${gateway.url}/#code=${code}`;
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
