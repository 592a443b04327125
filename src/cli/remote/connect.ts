import { existsSync, rmSync } from "node:fs";
import { type Home, locateHome, openHome, VERSION } from "../../config/home.ts";
import { replaceFile } from "../../config/write-file.ts";
import { KEY_PREFIX } from "../../server/access/keys.ts";
import { isLoopback } from "../../server/access/origin.ts";
import { type ConfigurableAgent, KEY_VARIABLE } from "../agents/agent.ts";
import { claude } from "../agents/claude.ts";
import { codex } from "../agents/codex.ts";
import { readStanding } from "../agents/reach.ts";
import { undoSetup } from "../agents/setup.ts";
import { readUndoRecord, setupFolder } from "../agents/undo-record.ts";
import { interview } from "../ask.ts";
import { askVersion } from "../gateway-client.ts";
import { notify, print } from "../output.ts";
import { apiOf, type Remote, readRemote, remoteFile } from "./record.ts";

export interface ConnectOptions {
  key?: string;
  forwardLogin?: boolean;
  yes?: boolean;
}

/** Nothing is saved, and the key is not sent, until a gateway has answered at the address. */
export async function connectTo(address: string, { key: given, forwardLogin = false }: ConnectOptions): Promise<void> {
  const url = baseOf(address);
  const home = openHome();
  for (const agent of [codex, claude]) {
    const other = remoteOfSetup(agent, home);
    // Its settings hold the other gateway's key, which it would take for its own login.
    if (other && other !== url)
      throw new Error(`${agent.title} is set up for ${other}. Run \`throughline connect --undo\` first.`);
  }
  const { protocol, hostname } = new URL(url);
  if (protocol === "http:" && !isLoopback(hostname)) {
    const exposed = forwardLogin ? "your key, your login and your conversations" : "your key and your conversations";
    notify(`${url} is plain HTTP, so anyone on the network between can read ${exposed}. Ask for an https:// address.`);
  }
  const key = clientKey(given ?? (process.env[KEY_VARIABLE]?.trim() || (await askKey())));
  const version = await askVersion(url);
  const { tenant } = await readStanding(apiOf({ url, key }));

  const remote: Remote = { url, key, tenant, forwardLogin };
  replaceFile(remoteFile(home), `${JSON.stringify(remote, null, 2)}\n`);
  print(describe(remote));
  print("To go back: throughline connect --undo");
  if (version !== VERSION) notify(`That gateway is version ${version}, and this command is version ${VERSION}.`);
  for (const { title, command } of [codex, claude].filter((agent) => readUndoRecord(setupFolder(home, agent)))) {
    notify(`Started by itself, ${title} keeps its earlier set-up until you run \`throughline setup ${command}\`.`);
  }
}

export function showConnection(): void {
  const remote = readRemote();
  print(remote ? describe(remote) : "Commands use this machine's own gateway. `throughline connect URL` changes that.");
}

/** Also undoes each set-up that leads there, since the agent would otherwise go on sending its conversations. */
export async function disconnect({ yes }: ConnectOptions): Promise<void> {
  const home = locateHome();
  if (!existsSync(remoteFile(home))) return print("There is no connection to undo.");
  for (const agent of [codex, claude]) if (remoteOfSetup(agent, home)) await undoSetup(agent, { yes });
  rmSync(remoteFile(home));
  print("Commands use this machine's own gateway again.");
}

function remoteOfSetup(agent: ConfigurableAgent, home: Home): string | undefined {
  return readUndoRecord(setupFolder(home, agent))?.remote;
}

function describe({ url, tenant, forwardLogin }: Remote): string {
  const sent = forwardLogin ? "the client key and their own login" : "the client key, and never their own login";
  return `Connected to ${url} as the tenant ${tenant}. Agents send it ${sent}.`;
}

/** People are given the address in the form that some client wanted, so a closing `/v1` is dropped. */
function baseOf(address: string): string {
  const url = /^https?:\/\//i.test(address.trim()) && URL.canParse(address) ? new URL(address) : undefined;
  if (url === undefined) throw new Error("Give the gateway's address, beginning with https:// or http://.");
  if (url.username || url.password || url.search) {
    throw new Error("Give the address without a user, a password or a query. The client key is asked for next.");
  }
  return url.origin + url.pathname.replace(/\/*(\/v1)?\/*$/, "");
}

const askKey = () => interview((asking) => asking.askSecret("The client key (not shown)"));

/** Anything else, such as a provider's key pasted by mistake, must not leave the machine. */
function clientKey(typed: string): string {
  const key = typed.trim().replace(/^Bearer\s+/i, "");
  if (key.startsWith(KEY_PREFIX) && /^[\w-]+$/.test(key)) return key;
  throw new Error(
    `A client key begins with ${KEY_PREFIX}. The gateway's owner makes one with \`throughline keys create\`.`,
  );
}
