import { existsSync, statSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createKey } from "../../src/server/access/keys.ts";
import { startSimulator } from "../../src/simulator/index.ts";
import { createAgent } from "../support/agents.ts";
import { ADMIN_TOKEN, startGateway } from "../support/gateway.ts";
import { CODEX_CONFIG, createUser, listen, read, write } from "./user.ts";

const MODEL = "team/small";
const EXEC = ["exec", "--skip-git-repo-check"];

/** A colleague's gateway with two tenants, behind a proxy that notes every header which reaches it. */
async function colleague() {
  const [team, claude] = await Promise.all([startSimulator({ type: "chat" }), startSimulator({ type: "anthropic" })]);
  const gateway = await startGateway({
    providers: {
      team: { type: "chat", baseUrl: team.baseUrl, models: { small: { contextWindow: 200_000 } } },
      claude: { type: "anthropic", baseUrl: claude.baseUrl, auth: "forward" },
    },
    memory: { enabled: true },
  });
  onTestFinished(async () => void (await Promise.all([gateway.close(), team.close(), claude.close()])));
  const heard: string[] = [];
  const { url } = await listen(
    createServer((incoming, outgoing) => {
      const { method, headers } = incoming;
      heard.push(JSON.stringify(headers));
      const relayed = request(gateway.url + incoming.url, { method, headers }, (reply) =>
        reply.pipe(outgoing.writeHead(reply.statusCode!, reply.headers)),
      );
      incoming.pipe(relayed.on("error", () => outgoing.destroy()));
    }),
  );
  const keyOf = async (tenant: string) => (await createKey(gateway.services.store, { tenant }, Date.now())).secret;
  const [key, otherKey] = [await keyOf("ann"), await keyOf("bob")];
  const user = createUser();
  const connect = (...flags: string[]) =>
    user.throughline(["connect", `${url}/v1/`, ...flags], { input: `${key}\r\n` });
  return { gateway, team, claude, heard, url, key, otherKey, user, connect };
}

test("once connected, commands work on that gateway within the key's tenant, until it is undone", async () => {
  const { gateway, url, key, otherKey, user, connect } = await colleague();
  const agent = (apiKey: string, thread: string) =>
    createAgent("chat", {
      baseUrl: gateway.url,
      model: MODEL,
      apiKey,
      thread,
      headers: { "x-throughline-project": user.work },
    });
  await agent(key, "ann-0001").run("The lighthouse is red.");
  await agent(otherKey, "bob-0001").run("The lighthouse is green.");

  expect((await connect()).stdout).toContain(`Connected to ${url} as the tenant ann.`);
  if (process.platform !== "win32") expect(statSync(join(user.home.dir, "connection.json")).mode & 0o077).toBe(0);
  const commands = [
    ["status"],
    ["turns"],
    ["usage", "--by", "thread"],
    ["memory", "search", "lighthouse", "--project", "."],
  ];
  for (const { code, output } of await Promise.all(commands.map((words) => user.throughline(words)))) {
    expect([code, output]).toEqual([0, expect.stringContaining("ann-0001")]);
    expect(output).not.toContain("bob");
  }
  expect((await user.throughline(["steer", "ann-", "Use staging."])).stdout).toContain("pending in ann-0001");
  expect((await user.throughline(["steer", "bob-0001", "Stop."])).stderr).toContain('There is no thread "bob-0001"');
  expect((await user.throughline(["turns", "--tenant", "bob"])).stderr).toContain("only its own tenant");
  for (const path of ["/api/status", "/api/providers", "/api/routes"]) {
    expect((await gateway.api(path, { headers: { authorization: `Bearer ${key}` } })).status).toBe(403);
  }
  expect(existsSync(user.home.gatewayFile)).toBe(false);

  await user.throughline(["connect", "--undo"]);
  expect((await user.throughline(["status"])).stdout).toBe("The gateway is not running.\n");
});

test("a wrong address or key is refused with its cause, and nothing but a client key is ever sent", async () => {
  const { heard, url, key, user } = await colleague();
  const other = await listen(createServer((_request, response) => response.end("<html>")));
  const cases = [
    [url, "sk-a-providers-key", "A client key begins with tlk_"],
    [url, ADMIN_TOKEN, "A client key begins with tlk_"],
    [url, "tlk_unknown", "does not know that client key"],
    [other.url, key, "not as a Throughline gateway"],
    ["gateway.example:4747", key, "beginning with https:// or http://"],
    // The warning comes before the key is looked at, so this address is never contacted.
    ["http://gateway.invalid", "none", "is plain HTTP"],
  ];
  const outcomes = await Promise.all(
    cases.map(([address, typed]) => user.throughline(["connect", address!, "--key", typed!])),
  );
  expect(outcomes).toMatchObject(cases.map(([, , cause]) => ({ code: 1, stderr: expect.stringContaining(cause!) })));
  expect(outcomes[2]!.stderr).not.toContain("plain HTTP");
  expect(heard.join()).not.toMatch(/sk-a-providers-key|admin-token/);
  expect(read(join(user.home.dir, "connection.json"))).toBeUndefined();
});

test("Claude Code sends the client key and none of its own credentials, unless the login is to be forwarded", async () => {
  const { heard, claude, user, connect } = await colleague();
  const login = { CLAUDE_CODE_OAUTH_TOKEN: "sk-ant-oat01-mine" };
  const env = { ...login, ANTHROPIC_API_KEY: "sk-env-mine", ANTHROPIC_CUSTOM_HEADERS: "x-proxy-secret: also-mine" };
  write(user.claudeFile, JSON.stringify({ apiKeyHelper: "echo sk-helper-mine" }));
  write(join(user.claudeFile, "../.claude.json"), JSON.stringify({ primaryApiKey: "sk-saved-mine" }));
  await connect();

  const withheld = await user.throughline(["run", "claude", "--", "-p", "Hello."], { env });
  expect([withheld.code, withheld.stdout], withheld.output).toEqual([0, expect.stringContaining("Hello.")]);
  expect(heard.join()).not.toContain("-mine");
  const barred = await user.throughline(["run", "claude", "-m", "claude/claude-opus-5-6"], { env });
  expect(barred).toMatchObject({ code: 1, stderr: expect.stringContaining("--forward-login") });

  write(user.claudeFile, "{}");
  write(join(user.claudeFile, "../.claude.json"), "{}");
  await connect("--forward-login");
  const forwarded = await user.throughline(["run", "claude", "--", "-p", "Hello."], { env: login });
  expect(forwarded.code, forwarded.output).toBe(0);
  expect(claude.requests.at(-1)!.headers.authorization).toBe("Bearer sk-ant-oat01-mine");
});

test("Codex keeps its login to itself, when run and when set up, and undoing takes the set-up away too", async () => {
  const { heard, url, user, connect } = await colleague();
  write(join(user.codexFile, "../auth.json"), '{ "OPENAI_API_KEY": "sk-codex-mine" }');
  await connect();

  const launched = await user.throughline(["run", "codex", "--", ...EXEC, "Hello."]);
  expect(launched.stdout, launched.output).toContain("Hello.");
  expect((await user.throughline(["setup", "codex"])).stdout).toContain(url);
  const alone = await user.start("codex", [...EXEC, "Again."]);
  expect(alone.stdout, alone.output).toContain("Again.");
  expect(heard.join()).not.toContain("-mine");
  expect(read(user.codexFile)).not.toContain("openai_base_url");

  const another = await user.throughline(["connect", "http://127.0.0.1:1", "--key", "tlk_another"]);
  expect(another.stderr).toContain("connect --undo` first");
  await user.throughline(["connect", "--undo", "--yes"]);
  expect(read(user.codexFile)).toContain(CODEX_CONFIG);
  expect(read(user.codexFile)).not.toMatch(/tlk_|127\.0\.0\.1/);
});

test("a folder with a project rule of the user's own is kept from that gateway", async () => {
  const { heard, user, connect } = await colleague();
  await connect();
  const rule = { providers: { local: { type: "chat", baseUrl: "http://127.0.0.1:1/v1" } } };
  write(user.home.configFile, JSON.stringify({ ...rule, projects: { [user.work]: { allow: ["local/*"] } } }));
  heard.length = 0;

  const inside = await user.throughline(["run", "claude", "--", "-p", "Hello."]);
  const aimed = await user.throughline(["run", "codex", "--", ...EXEC, "-C", "../work", "Hello."], {
    cwd: user.folder,
  });
  for (const refused of [inside, aimed])
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("project rule") });
  expect(heard).toEqual([]);
  expect(await user.throughline(["setup", "claude"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("ignores your rules"),
  });
});
