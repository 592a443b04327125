import { rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Home, openHome, VERSION } from "../../config/home.ts";
import type { GatewayNode } from "../../server/node.ts";
import { HOUR_MS } from "../../store/records/usage.ts";
import { findGateway, requireGateway } from "../gateway-client.ts";
import { signInLink } from "../observe/dashboard.ts";
import { notify } from "../output.ts";
import { serve } from "../serve.ts";
import { playStory, type Stage } from "./agent.ts";
import { locateDemoHome } from "./home.ts";
import { startDemoProviders } from "./providers.ts";
import { STORIES } from "./stories.ts";

/** How many hours ago each story of the past was played, so that the charts have something to show at once. */
const PAST = [23, 22, 21, 19, 18, 16, 14, 13, 12, 11, 9, 8, 7, 5, 4, 2, 0.03, 0.02, 0.01];
const LIVE_STORIES = 200;
const PAUSE_MS = 6_000;

/** Runs a gateway on simulated providers, with simulated traffic. */
export async function serveDemo(options: { host: string; port: number }): Promise<void> {
  const home = locateDemoHome();
  const running = await findGateway(home);
  if (running) throw new Error(`A demo is already running at ${running.url}.`);
  const empty = () => rmSync(home.dir, { recursive: true, force: true });
  const stopped = new AbortController();
  const clock = new DemoClock();
  const providers = await startDemoProviders(clock.now, () => clock.pass(500 + 1_500 * Math.random()));
  try {
    empty();
    notify("Simulating a day of traffic…");
    writeFileSync(openHome(home.dir).configFile, JSON.stringify(providers.config, null, 2));
    // The rest of the environment could name a real store or real keys.
    const env = { THROUGHLINE_ADMIN_TOKEN: process.env.THROUGHLINE_ADMIN_TOKEN };
    await serve({ ...options, home: home.dir, env, now: clock.now, demo: true }, async (node) => {
      await providers.addAccounts(node.services.routing);
      const gateway = await requireGateway(home);
      const play = storyteller({ gateway, signal: stopped.signal, pause: (ms) => clock.skip(ms) });
      for (const hours of PAST) await clock.ago(hours * HOUR_MS, play);
      void playLive(play, stopped.signal);
      return banner(node, home, await signInLink(gateway));
    });
  } finally {
    stopped.abort();
    await providers.close();
    empty();
  }
}

/** The gateway's clock. In the past, time passes without a wait. */
class DemoClock {
  #behindMs = 0;

  readonly now = () => Date.now() - this.#behindMs;

  async pass(ms: number): Promise<void> {
    if (this.#behindMs > 0) this.skip(ms);
    else await sleep(ms, undefined, { ref: false });
  }

  /** It never runs ahead of the real time. */
  skip(ms: number): void {
    this.#behindMs = Math.max(0, this.#behindMs - Math.round(ms));
  }

  async ago(ms: number, work: () => Promise<void>): Promise<void> {
    this.#behindMs = ms;
    await work();
    this.#behindMs = 0;
  }
}

/** Each call plays the next story, in a new thread. One may fail, since a visitor can change the providers. */
function storyteller(stage: Stage): () => Promise<void> {
  let played = 0;
  return async () => {
    const story = STORIES[played++ % STORIES.length];
    if (story === undefined) return;
    await playStory(stage, story, `demo-${played}`).catch((error: Error) => {
      if (!stage.signal.aborted) notify(`A simulated agent stopped: ${error.message}`);
    });
  };
}

async function playLive(play: () => Promise<void>, signal: AbortSignal): Promise<void> {
  for (let count = 0; count < LIVE_STORIES && !signal.aborted; count++) {
    await play();
    await sleep(PAUSE_MS, undefined, { ref: false });
  }
}

function banner({ url }: GatewayNode, home: Home, link: string): string {
  return [
    `Throughline ${VERSION} is listening on ${url}`,
    "This is a demo: the providers and the traffic are simulated, and everything is thrown away when it stops.",
    "",
    `Dashboard: ${link}`,
    "  That link works once. `throughline dashboard` makes another.",
    "",
    `Point a client at it, with any key: OPENAI_BASE_URL=${url}/v1 or ANTHROPIC_BASE_URL=${url}`,
    `For other commands, such as \`throughline run codex\`, set THROUGHLINE_HOME=${home.dir}`,
  ].join("\n");
}
