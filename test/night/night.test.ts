import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readGatewayRecord } from "../../src/config/home.ts";
import { type Reply, type Simulator, startSimulator, type View } from "../../src/simulator/index.ts";
import { CODEX_CONFIG, createUser, listen, read, write } from "../cli/user.ts";
import { served } from "../routing/world.ts";
import { agentScript, callTo, runCommand, type Step, traces } from "../support/agent-scripts.ts";
import { gate } from "../support/gate.ts";

// One night with nobody there. `npm run test:night` makes the limit last two minutes, which no agent sits out by itself.
const IS_FULL = process.env.MODE === "full" || process.env.THROUGHLINE_TEST_FULL === "1";
const LIMIT_MS = IS_FULL ? 120_000 : 3_000;

const BARE = "bare/deepseek-v4-pro";
const HELPER = "helper/gemini-3.8-flash";
const [FOUND, SEEN] = ["The lamp was lit in 1874.", "One red pixel."];
const RED_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
/** Claude Code runs a plain `echo` or `touch` without asking for a verdict. */
const append = (word: string) => `node -e "require('fs').appendFileSync('log.txt', '${word} ')"`;

const offers = (view: View, name: string) => view.tools.some((tool) => tool.name === name);
const search: Step = (view) => [
  ...(offers(view, "ToolSearch") ? [() => callTo(view, "ToolSearch", { query: "select:WebSearch" })] : []),
  () => callTo(view, offers(view, "Bash") ? "WebSearch" : "search_the_web", { query: "When was the lamp lit?" }),
];
const look =
  (path: string): Step =>
  (view) => [
    () => (offers(view, "Read") ? callTo(view, "Read", { file_path: path }) : callTo(view, "view_image", { path })),
  ];

/** One model lends all three jobs, and tells them apart by what it is sent. */
function lend(view: View): Reply {
  if (view.search) return { search: "lamp lit", text: FOUND };
  if (view.history.some(({ media }) => media > 0)) return SEEN;
  return JSON.stringify({ verdicts: [{ call: 1, verdict: "allow" }] });
}

const resultsOf = ({ history }: View) => history.flatMap(({ results }) => results);
const hasMade = (view: View, word: string) => JSON.stringify(view.history.flatMap(({ calls }) => calls)).includes(word);
const limited = (ms: number, type: "quota" | "rate_limit" = "rate_limit"): Reply => ({
  fault: { type, retryAfterSeconds: Math.ceil(ms / 1000) },
});

const AGENTS = {
  codex: {
    first: { type: "chatgpt", model: "gpt-5.5", settings: {}, limit: "quota" },
    args: ["exec", "--skip-git-repo-check"],
    async prepare(user, first: Simulator) {
      const accountCalls = await listen(createServer((_request, response) => response.writeHead(404).end()));
      write(user.codexFile, `chatgpt_base_url = "${accountCalls.url}"\n${CODEX_CONFIG}`);
      const auth = { tokens: first.login("ann"), last_refresh: new Date().toISOString() };
      write(join(user.codexFile, "../auth.json"), JSON.stringify(auth));
    },
  },
  claude: {
    first: { type: "anthropic", model: "claude-opus-5-6", settings: { apiKey: "key-first" }, limit: "rate_limit" },
    args: ["--permission-mode", "auto", "-p"],
    prepare: async () => {},
  },
} as const;

test.for(["codex", "claude"] as const)(
  "%s works through a night of limits and a crash",
  { timeout: LIMIT_MS + 180_000 },
  async (name) => {
    const agent = AGENTS[name];
    const [first, bare, helper] = await Promise.all([
      startSimulator({ type: agent.first.type }),
      startSimulator({ type: "chat", flavour: "deepseek" }),
      startSimulator({ type: "gemini", script: lend }),
    ]);
    onTestFinished(async () => void (await Promise.all([first.close(), bare.close(), helper.close()])));
    const firstChoice = `first/${agent.first.model}`;
    const user = createUser({
      config: {
        providers: {
          first: served(first, agent.first.settings),
          bare: served(bare, { preset: "deepseek", apiKey: "key-bare" }),
          helper: served(helper, { apiKey: "key-helper" }),
        },
        combos: { smart: { targets: [firstChoice, BARE], return: true } },
        routes: { search: HELPER, vision: HELPER, safety: HELPER },
      },
    });
    await agent.prepare(user, first);
    const image = join(user.work, "shot.png");
    write(image, Buffer.from(RED_PIXEL, "base64"));

    const task = agentScript(
      runCommand(append("dusk")),
      search,
      look(image),
      runCommand(append("midnight")),
      runCommand(append("dawn")),
    );
    const allLimited = gate();
    let reopensAt: number | undefined;
    first.script = (view) => (resultsOf(view).length === 0 ? task(view) : limited(3_600_000, agent.first.limit));
    bare.script = (view) => {
      if (!hasMade(view, "midnight")) return task(view);
      reopensAt ??= Date.now() + LIMIT_MS;
      allLimited.open();
      // However slow the machine, the agent is still waiting when the gateway is killed.
      const leftMs = reopensAt - Date.now();
      return leftMs > 0 || !hasCrashed ? limited(Math.max(leftMs, 2_000)) : task(view);
    };

    let hasCrashed = false;
    const run = ["run", name, "--model", "smart", "--wait", "8h", "--", ...agent.args, "Keep the light."];
    const night = user.throughline(run, { timeoutMs: LIMIT_MS + 170_000 });
    const early = await Promise.race([allLimited.opened, night]);
    expect(early?.output).toBeUndefined();
    const status = async () => (await user.throughline(["status"])).stdout;
    await expect.poll(status).toMatch(/waiting until \d\d:\d\d: bare\/deepseek-v4-pro is rate-limited/);
    process.kill(readGatewayRecord(user.home)!.pid, "SIGKILL");
    hasCrashed = true;
    const { code, stdout, stderr, output } = await night;

    expect([code, stdout], output).toEqual([0, expect.stringContaining(traces.finished)]);
    expect(read(join(user.work, "log.txt"))).toBe("dusk midnight dawn ");
    const lastSeen = JSON.stringify(bare.requests.at(-1)!.body);
    expect(lastSeen).toContain(FOUND);
    expect(lastSeen).toContain(SEEN);
    const lent = helper.requests.flatMap(({ view }) => view ?? []);
    expect(lent.filter((view) => view.search)).toHaveLength(1);
    expect(lent.filter((view) => view.history.some(({ media }) => media > 0))).toHaveLength(1);
    if (name === "claude") expect(lent.map(({ userText }) => userText).join()).toMatch(/"pending":.*dawn/);
    expect([first, bare, helper].flatMap(({ problems }) => problems)).toEqual([]);

    expect(stderr).toContain("The gateway died, and was started again, once.");
    expect(stderr).toContain(`the conversation went to ${BARE}: ${firstChoice} was at its limit.`);
    const [, resume] = /To resume through the gateway: throughline (.*)/.exec(stderr)!;
    const [ours, theirs] = resume!.split(" -- ").map((words) => words.split(" "));
    bare.script = (view) => `Still here: ${hasMade(view, "dawn")}.`;
    const headless = name === "codex" ? [...agent.args, ...theirs!] : [...theirs!, ...agent.args];
    const morning = await user.throughline([...ours!, "--", ...headless, "Good morning."]);
    expect(morning.stdout, morning.output).toContain("Still here: true.");
  },
);
