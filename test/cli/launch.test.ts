import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { readGatewayRecord } from "../../src/config/home.ts";
import { launchPath, splitLaunch } from "../../src/config/launch.ts";
import { startSimulator } from "../../src/simulator/index.ts";
import { createUser } from "./user.ts";

/** An agent that is given a tool call and never runs it. It exits when told to. */
const STAND_IN = `
const { baseURL } = JSON.parse(process.env.OPENCODE_CONFIG_CONTENT).provider.throughline.options;
const tools = [{ type: "function", name: "ask", parameters: { type: "object", properties: {} } }];
const instructions = "Working directory: " + process.cwd();
fetch(baseURL + "/responses", {
  method: "POST",
  headers: { "content-type": "application/json", "x-session-id": process.argv[2] },
  body: JSON.stringify({ model: "local/small", input: [{ role: "developer", content: instructions }, { role: "user", content: "Go." }], tools }),
}).then((reply) => reply.text()).then(() => console.log("asked"));
process.on("SIGTERM", () => process.exit(3));
setInterval(() => {}, 1000);`;

async function userWithAgent() {
  const local = await startSimulator({ type: "chat", script: () => ({ calls: [{ name: "ask", args: {} }] }) });
  onTestFinished(() => local.close());
  const user = createUser({
    config: { providers: { local: { type: "chat", baseUrl: local.baseUrl, models: ["small"] } } },
  });
  user.install("opencode", STAND_IN);
  async function launch(thread: string, ...options: string[]) {
    const running = user.throughline(["run", "opencode", ...options, "--", thread]);
    await once(running.child.stdout!, "data");
    return {
      quit() {
        running.child.kill("SIGTERM");
        return running;
      },
    };
  }
  return { user, launch };
}

test("a launch goes into a path and comes back, and a value that cannot be read is named", () => {
  const launch = { folder: "C:\\Zoë\\a b?", id: "abc", waitMs: 0, retries: 100 };
  expect(splitLaunch(`${launchPath(launch)}/v1/messages?beta=true`)).toEqual({
    launch,
    rest: "/v1/messages?beta=true",
  });
  expect(() => splitLaunch("/wait/8h/v1/responses")).toThrow("/wait/ must be followed by a whole number");
  expect(() => splitLaunch("/p/my.project/v1/responses")).toThrow("base64url");
});

test.skipIf(process.platform === "win32")(
  "an agent that quits in mid-run is not taken for the one that follows it",
  async () => {
    const { user, launch } = await userWithAgent();
    const first = await (await launch("first-thread", "--wait", "1h 30min")).quit();
    expect(first.code).toBe(3);
    expect(first.stderr).toContain(
      "throughline run opencode --model local/small --wait 90m -- --session first-thread\n",
    );

    await launch("second-thread");
    expect((await user.throughline(["steer", "Use staging."])).stdout).toContain("pending in second-thread");
    for (const command of ["threads", "status"]) {
      expect((await user.throughline([command])).stdout).toMatch(/second-thread .*running.*\nfirst-thread .*idle/);
    }
  },
);

test.skipIf(process.platform === "win32")(
  "run starts a gateway that died again, and leaves one that was stopped",
  async () => {
    const { user, launch } = await userWithAgent();
    const agent = await launch("a-thread");
    const { pid, url } = readGatewayRecord(user.home)!;
    process.kill(pid, "SIGKILL");
    await expect.poll(() => readGatewayRecord(user.home), { timeout: 40_000 }).toSatisfy((now) => now.pid !== pid);
    expect(readGatewayRecord(user.home)!.url).toBe(url);

    await user.throughline(["stop"]);
    // Time for the watch to look several times. A start that it began would finish before `run` exits.
    await sleep(750);
    const { stderr } = await agent.quit();
    expect(readGatewayRecord(user.home)).toBeUndefined();
    expect(stderr).toContain("The gateway died, and was started again, once.");
    expect((await user.throughline(["threads"])).stdout).toMatch(/a-thread +idle/);
  },
);

test("what would only make the agent retry is said first", async () => {
  const { user } = await userWithAgent();
  for (const command of ["run", "setup"]) {
    const { code, stderr } = await user.throughline([command, "codex"], { env: { PATH: "" } });
    expect([code, stderr]).toEqual([1, expect.stringContaining("npm install -g @openai/codex")]);
  }
  expect(existsSync(user.home.gatewayFile)).toBe(false);
  expect((await user.throughline(["run", "codex", "--wait", "8"])).stderr).toContain("Give a time with its unit");

  await user.throughline(["keys", "create"]);
  expect((await user.throughline(["run", "opencode"])).stderr).toContain("needs a client key. Set THROUGHLINE_KEY");
  const stale = await user.throughline(["run", "opencode"], { env: { THROUGHLINE_KEY: "tlk_stale" } });
  expect(stale).toMatchObject({ code: 1, stderr: expect.stringContaining("Check THROUGHLINE_KEY") });
});
