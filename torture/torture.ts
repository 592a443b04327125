import { rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Chaos } from "./chaos.ts";
import { check } from "./checker.ts";
import { Cluster } from "./cluster.ts";
import { ACCOUNTS, fullConfig, plainConfig } from "./config.ts";
import type { Violation } from "./counts.ts";
import { type StoreName, startDatabase } from "./databases.ts";
import { type Evidence, emptyEvidence } from "./evidence.ts";
import { featuresIn, figuresOf } from "./figures.ts";
import { startProviders } from "./providers.ts";
import { createRandom } from "./random.ts";
import { HABITS, Session, type World } from "./session.ts";
import { startTokenServer } from "./token-server.ts";

export const DIST = fileURLToPath(new URL("../dist", import.meta.url));

const PROGRESS_MS = 60_000;
const LOOK_MS = 250;
/** Of the turns, the share that an earlier release serves. */
const EARLIER_SHARE = 0.2;

export interface Settings {
  readonly store: StoreName;
  readonly seed: number;
  /** It runs until it has had this many successful turns and this many kills, and every feature has done its work. */
  readonly turns: number;
  readonly kills: number;
  readonly agents: number;
  /** No conversation begins after this long. */
  readonly minutes: number;
  /** Clients hang up, steer and compact far more often. */
  readonly restless?: boolean;
  /** The build under test. */
  readonly dist?: string;
  /** A built checkout that serves the first turns. The build under test then takes over its store and conversations. */
  readonly from?: string;
  /** For a build that is broken on purpose. The run lasts until the violations are enough, or the time is up. */
  isEnough?(violations: Violation[]): boolean;
  /** Leaves the home even if nothing unexpected was found. */
  readonly keep?: boolean;
  onProgress?(counts: Chaos["counts"], violations: Violation[]): void;
}

export interface Outcome {
  readonly figures: Record<string, number>;
  readonly violations: Violation[];
  /** Whether it got through its turns, kills and features in time. */
  readonly complete: boolean;
  /** The home, with `evidence.json`, the gateways' log and the SQLite store. Absent if it was removed. */
  readonly kept?: string | undefined;
}

export async function torture(settings: Settings): Promise<Outcome> {
  const { seed, isEnough } = settings;
  const started = Date.now();
  const evidence = emptyEvidence();
  const { cluster, chaos, providers, logIn, upgrade, close } = await startStage(settings, evidence);
  const judge = () => {
    providers.testify();
    return check({ ...evidence, crashes: cluster.crashes });
  };
  const hasFeatures = () => Object.values(featuresIn(evidence)).every((count) => count > 0);
  let complete = false;
  let enough: Violation[] | undefined;
  let earlier: Record<string, number> | undefined;
  const look = setInterval(() => {
    const { turns, kills } = chaos.counts;
    if (cluster.isEarlierRelease && !earlier && turns >= settings.turns * EARLIER_SHARE) {
      const running = [...evidence.conversations.values()].filter(({ underWay }) => underWay);
      earlier = { "turns before the upgrade": turns, "conversations across the upgrade": running.length };
      void upgrade();
    }
    if (isEnough === undefined) complete ||= turns >= settings.turns && kills >= settings.kills && hasFeatures();
    else enough ??= [judge()].find(isEnough);
  }, LOOK_MS);
  const progress = setInterval(() => settings.onProgress?.(chaos.counts, judge()), PROGRESS_MS);
  let breakdown: ErrorOptions | undefined;
  try {
    await cluster.start();
    const tenants = await Promise.all(["red", "blue"].map((name) => createTenant(cluster, name)));
    await Promise.all(ACCOUNTS.map(logIn));
    const habits = settings.restless ? HABITS.restless : HABITS.usual;
    const isAbandoned = () => enough !== undefined;
    const isOver = () => complete || isAbandoned() || Date.now() - started > settings.minutes * 60_000;
    await runAgents(settings.agents, { seed, habits, cluster, chaos, evidence, tenants, isOver, isAbandoned });
  } catch (cause) {
    breakdown = { cause };
  }
  clearInterval(look);
  clearInterval(progress);
  await close();
  const violations = enough ?? judge();
  const isUnexpected = breakdown !== undefined || (enough === undefined && violations.length > 0);
  const kept = settings.keep || isUnexpected ? keepEvidence(cluster.home, violations, evidence) : undefined;
  if (kept === undefined) rmSync(cluster.home, { recursive: true, force: true, maxRetries: 3 });
  if (breakdown) throw new Error(`The run broke off. The evidence and the gateways' log are in ${kept}`, breakdown);
  const seconds = Math.round((Date.now() - started) / 1000);
  return { figures: { ...figuresOf(evidence, chaos, providers), ...earlier, seconds }, violations, complete, kept };
}

/** All but the clients: the store, the providers, the gateways, and what breaks them. */
async function startStage({ store, seed, dist = DIST, from, turns, kills }: Settings, evidence: Evidence) {
  const database = await startDatabase(store);
  const providers = await startProviders(seed, evidence, ({ headers }) => {
    tokens.sawAccessToken(headers.authorization?.replace("Bearer ", "") ?? "");
  });
  const tokens = await startTokenServer(providers.simulators.chatgpt, evidence, {
    onSpent: (name) => chaos.mayKill("refresh", cluster.node(name)),
    onRefused: (account) => logIn(account).catch(() => {}),
  });
  const current = { dist, config: fullConfig(providers.baseUrls) };
  const earlier = from && { dist: resolve(from, "dist"), config: plainConfig(providers.baseUrls), isEarlier: true };
  const cluster = new Cluster({
    release: earlier || current,
    database,
    envFor: (name) => ({ TOKEN_URL: tokens.urlFor(name), NODE_NAME: name }),
    onKill(name) {
      evidence.killed.push(name);
      tokens.sawKill(name);
    },
  });
  const chaos: Chaos = new Chaos(seed, cluster, Object.values(providers.simulators), turns / kills);
  const admin = createRandom(seed, "admin");
  // A new login for each try: one whose answer was lost may have been stored, and its token spent since.
  const logIn = (account: string): Promise<unknown> =>
    cluster.api(admin, "/api/accounts", () => ({ provider: "chatgpt", tokens: tokens.login(account) }));
  async function close(): Promise<void> {
    await chaos.stop();
    await cluster.close();
    tokens.close();
    await Promise.all([providers.close(), database.close()]);
  }
  return { cluster, chaos, providers, logIn, upgrade: () => cluster.upgrade(current), close };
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

function keepEvidence(home: string, violations: Violation[], evidence: Evidence): string {
  const plain = (_key: string, value: unknown) => (value instanceof Map ? Object.fromEntries(value) : value);
  writeFileSync(join(home, "evidence.json"), JSON.stringify({ violations, ...evidence }, plain));
  return home;
}
