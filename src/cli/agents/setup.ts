import { chmodSync, rmSync } from "node:fs";
import { type Home, locateHome, openHome } from "../../config/home.ts";
import { readFileIfPresent, replaceFile } from "../../config/write-file.ts";
import type { ThreadRecord } from "../../store/records/threads.ts";
import { confirm, isInteractive } from "../ask.ts";
import { findGateway } from "../gateway-client.ts";
import { notify, print } from "../output.ts";
import { apiOf, readRemote } from "../remote/record.ts";
import { ruleWarnings } from "../remote/rules.ts";
import { installService, isServiceInstalled } from "../service/install.ts";
import { brief } from "../threads/choose.ts";
import type { ConfigurableAgent } from "./agent.ts";
import { isInstalled, notInstalled } from "./agent-process.ts";
import { connect } from "./connect.ts";
import { proxyAdvice } from "./proxy.ts";
import { reachGateway } from "./reach.ts";
import { isSame, patchSettings, readSettings, type SettingsFile, textAt, withSettings } from "./settings.ts";
import { readUndoRecord, recordChanges, revert, setupFolder, type UndoRecord, undoRecordFile } from "./undo-record.ts";

export interface SetupOptions {
  model?: string;
  /** Go ahead despite warnings. */
  yes?: boolean;
}

/** Planned from the user's own settings, with any earlier set-up taken out, so that doing it twice equals doing it once. */
export async function setUp(agent: ConfigurableAgent, { model, yes }: SetupOptions): Promise<void> {
  if (!isInstalled(agent)) {
    if (agent.setupNeedsCommand) throw new Error(notInstalled(agent));
    notify(notInstalled(agent));
  }
  const file = readSettings(agent.settingsFile(), agent.format);
  const home = openHome();
  const folder = setupFolder(home, agent);
  const earlier = readUndoRecord(folder);
  const own = earlier ? revert(file.document, earlier) : file.document;

  const reached = await reachGateway(home);
  const connection = await connect(reached, agent, model);
  const { settings, files } = agent.plan(connection, own, folder);
  const wanted = withSettings(own, settings);
  const text = patchSettings(file, agent.format, wanted);
  const ignoredRules = reached.remote ? ruleWarnings(home, reached.remote) : [];
  await heed([...ignoredRules, ...(await agent.warnings(file.document, wanted))], yes);

  const record: UndoRecord = {
    createdFile: earlier?.createdFile ?? !file.exists,
    changes: recordChanges(own, settings),
    gatewayModels: connection.models.map(({ id }) => id),
    previousModel: own.model,
    remote: reached.remote?.url,
  };
  // These come first, so that the settings never refer to a missing file, nor change with no way back.
  const ours = { ...files, [undoRecordFile(folder)]: `${JSON.stringify(record, null, 2)}\n` };
  assertUnchanged(file);
  for (const [path, content] of Object.entries(ours)) {
    if (readFileIfPresent(path) !== content) replaceFile(path, content);
  }
  if (text === file.text) return print(`${agent.title} is already set up in ${file.path}.`);

  replaceFile(file.path, text);
  // The file now holds a client key.
  if (connection.key && text.includes(connection.key)) chmodSync(file.path, 0o600);
  print(`${agent.title} now works through ${connection.url}. Changed: ${file.path}`);
  print(`To go back: throughline setup ${agent.command} --undo`);
  const advice = proxyAdvice(connection.url, wanted);
  if (advice) notify(advice);
  if (!reached.remote) await offerService(agent, home);
}

export async function undoSetup(agent: ConfigurableAgent, { yes }: SetupOptions): Promise<void> {
  const file = readSettings(agent.settingsFile(), agent.format);
  const home = locateHome();
  const folder = setupFolder(home, agent);
  const record = readUndoRecord(folder);
  if (!record) {
    const address = textAt(file.document, agent.addressPath);
    print(`There is no set-up of ${file.path} to undo in ${home.dir}.`);
    if (address) notify(`The file names ${address}. If another THROUGHLINE_HOME set that, undo it from there.`);
    return;
  }

  const wanted = revert(file.document, record);
  const text = patchSettings(file, agent.format, wanted);
  await heed([...(await agent.warnings(file.document, wanted)), ...(await boundThreadWarnings(agent, home))], yes);
  assertUnchanged(file);
  if (record.createdFile && isSame(wanted, {}) && /^[\s{}]*$/.test(text)) rmSync(file.path, { force: true });
  else if (text !== file.text) replaceFile(file.path, text);
  rmSync(folder, { recursive: true, force: true });
  print(`${agent.title} no longer uses the gateway. Restored: ${file.path}`);
}

async function boundThreadWarnings(agent: ConfigurableAgent, home: Home): Promise<string[]> {
  const { title, command } = agent;
  const remedy =
    `\`throughline run ${command}\` still resumes them. To carry one over, ask it there for a hand-off summary, ` +
    `and begin a new conversation in ${title} with that.`;
  const bound = await readBoundThreads(home).catch(() => undefined);
  if (!bound) {
    notify(`Conversations that used another vendor's model may not resume without the gateway. ${remedy}`);
    return [];
  }
  const sessions = await agent.sessions();
  const own = bound.filter(({ id }) => sessions.has(id));
  if (own.length === 0) return [];
  const lines = own.map(({ id, prompt }) => `${id}  ${brief(prompt) ?? ""}`.trimEnd());
  return [`These conversations hold state that only the gateway can read. ${remedy}\n  ${lines.join("\n  ")}`];
}

async function readBoundThreads(home: Home) {
  const remote = readRemote(home);
  const gateway = remote ? apiOf(remote) : await findGateway(home);
  type Bound = { threads: Pick<ThreadRecord, "id" | "prompt">[] };
  return (await gateway?.get<Bound>("/api/me/bound-threads"))?.threads;
}

async function heed(warnings: string[], yes = false): Promise<void> {
  for (const warning of warnings) notify(warning);
  if (warnings.length === 0 || yes || (await confirm("Go ahead?"))) return;
  throw new Error(isInteractive() ? "Nothing was changed." : "Nothing was changed. Add --yes to go ahead.");
}

/** A question may have waited for minutes, and a running agent saves its settings when it likes. */
function assertUnchanged({ path, text }: SettingsFile): void {
  if ((readFileIfPresent(path) ?? "") !== text) throw new Error(`${path} changed meanwhile. Run the command again.`);
}

async function offerService({ title }: ConfigurableAgent, home: Home): Promise<void> {
  if (isServiceInstalled(home)) return;
  notify(`${title} now needs the gateway to be running, and keeps retrying while it is not.`);
  if (await confirm("Start the gateway at login?")) await installService(home);
  else notify("`throughline service install` starts it at login.");
}
