import { fileURLToPath } from "node:url";
import { Chaos } from "./chaos.ts";
import { check, reusedTokens, type Violation } from "./checker.ts";
import { Cluster } from "./cluster.ts";
import { type StoreName, startDatabase } from "./databases.ts";
import { type Evidence, emptyEvidence } from "./evidence.ts";
import type { LinkName } from "./links.ts";
import { ACCOUNTS, type Providers, startProviders } from "./providers.ts";
import { createRandom } from "./random.ts";
import { HABITS, Session, type World } from "./session.ts";
import { startTokenServer } from "./token-server.ts";

export const DIST = fileURLToPath(new URL("../dist", import.meta.url));

const PROGRESS_MS = 60_000;

export interface Settings {
  readonly store: StoreName;
  readonly seed: number;
  /** It runs until it has had both this many successful turns and this many kills. */
  readonly turns: number;
  readonly kills: number;
  readonly agents: number;
  /** No conversation begins after this long. */
  readonly minutes: number;
  /** Clients hang up, steer and compact far more often. */
  readonly restless?: boolean;
  /** The build under test. */
  readonly dist?: string;
  /** Ends the run early, once the violations so far are enough. */
  isEnough?(violations: Violation[]): boolean;
  /** Leaves the home, with the gateways' log and the SQLite store, for a look afterwards. */
  readonly keep?: boolean;
  onProgress?(counts: Chaos["counts"], violations: Violation[]): void;
}

export interface Outcome {
  readonly figures: Record<string, number>;
  readonly violations: Violation[];
  /** Whether it got through its turns and kills in time. */
  readonly complete: boolean;
  readonly evidence: Evidence;
  readonly home: string;
}

export async function torture(settings: Settings): Promise<Outcome> {
  const { seed, dist = DIST } = settings;
  const started = Date.now();
  const evidence = emptyEvidence();
  const database = await startDatabase(settings.store);
  const providers = await startProviders(seed, evidence, ({ headers }) => {
    tokens.sawAccessToken(headers.authorization?.replace("Bearer ", "") ?? "");
  });
  const tokens = await startTokenServer(providers.simulators.chatgpt, evidence, {
    onSpent: (name) => chaos.mayKill("refresh", cluster.node(name)),
    onRefused: (account) => logIn(account).catch(() => {}),
  });
  const cluster = new Cluster({
    cli: `${dist}/cli/main.js`,
    config: { ...providers.config, memory: { enabled: true }, timeouts: { holdMs: 200 } },
    database,
    envFor: (name) => ({ TOKEN_URL: tokens.urlFor(name) }),
    onKill: tokens.sawKill,
  });
  const chaos: Chaos = new Chaos(seed, cluster, Object.values(providers.simulators), settings.turns / settings.kills);
  const admin = createRandom(seed, "admin");
  // A new login for each try: one whose answer was lost may have been stored, and its token spent since.
  const logIn = (account: string): Promise<unknown> =>
    cluster.api(admin, "/api/accounts", () => ({ provider: "chatgpt", tokens: tokens.login(account) }));
  const isComplete = () => chaos.counts.turns >= settings.turns && chaos.counts.kills >= settings.kills;
  const isOver = () =>
    isComplete() || Date.now() - started > settings.minutes * 60_000 || (settings.isEnough?.(judge()) ?? false);
  const judge = () => {
    providers.testify();
    return check({ ...evidence, crashes: cluster.crashes });
  };
  const progress = setInterval(() => settings.onProgress?.(chaos.counts, judge()), PROGRESS_MS);
  try {
    await cluster.start();
    const tenants = await Promise.all(["red", "blue"].map((name) => createTenant(cluster, name)));
    await Promise.all(ACCOUNTS.map(logIn));
    const habits = settings.restless ? HABITS.restless : HABITS.usual;
    await runAgents(settings.agents, { seed, habits, cluster, chaos, evidence, tenants, isOver });
  } finally {
    clearInterval(progress);
    await chaos.stop();
    await cluster.close({ keepHome: settings.keep });
    tokens.close();
    await Promise.all([providers.close(), database.close()]);
  }
  const violations = judge();
  const figures = { ...figuresOf(evidence, chaos, providers), seconds: Math.round((Date.now() - started) / 1000) };
  return { figures, violations, complete: isComplete(), evidence, home: cluster.home };
}

async function createTenant(cluster: Cluster, name: string) {
  const { secret } = JSON.parse(await cluster.command("keys", "create", "--tenant", name, "--json"));
  return { name, key: String(secret) };
}

async function runAgents(agents: number, world: World): Promise<void> {
  let conversations = 0;
  const agent = async () => {
    while (!world.isOver()) await Session.open(world, ++conversations).play();
  };
  await Promise.all(Array.from({ length: agents }, agent));
}

/** What the run went through. A zero here would make the zeros among the counts mean little. */
function figuresOf(evidence: Evidence, { counts }: Chaos, { simulators }: Providers) {
  const { requests, turns, refreshes } = evidence;
  const conversations = [...evidence.conversations.values()];
  const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
  const continuedOver = (name: LinkName) =>
    turns.filter(({ ok, continued, link }) => ok && continued && link === name).length;
  const marks = new Set(
    requests.flatMap(({ marks }) => marks.filter(({ kind }) => kind === "recall").map((mark) => mark.number)),
  );
  return {
    "successful turns": counts.turns,
    "failed turns": turns.length - counts.turns,
    conversations: conversations.length,
    "sub-agents among them": conversations.filter(({ isSubAgent }) => isSubAgent).length,
    "turns continued on a socket": continuedOver("socket"),
    "turns continued from the store": continuedOver("stored"),
    kills: counts.kills,
    "store outages": counts.outages,
    "upstream faults": sum(Object.values(simulators).map((simulator) => simulator.counts.faults)),
    "exhausted accounts": counts.exhaustions,
    "client disconnects": turns.filter(({ excuse }) => excuse === "disconnected").length,
    compactions: sum(conversations.map(({ histories }) => histories.length - 1)),
    "recall rounds": marks.size,
    "steering messages": sum(conversations.map(({ acknowledged }) => acknowledged.length)),
    "values sent back": sum(requests.map(({ values }) => values.filter((value) => evidence.values.has(value)).length)),
    "token refreshes": refreshes.length,
    "tokens spent again after a kill in mid-refresh": reusedTokens(evidence).filter((first) => first.interrupted)
      .length,
  };
}
