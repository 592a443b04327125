import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { rulesFor } from "../../src/config/projects.ts";
import { resolveConfig } from "../../src/config/resolve.ts";
import { createKey } from "../../src/server/access/keys.ts";
import { served, targetOf, useWorld } from "../routing/world.ts";
import { ADMIN_TOKEN } from "../support/gateway.ts";

const world = useWorld();
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "throughline-rules-")));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const LOCAL = "ollama/small";
const CLOUD = "cloud/gpt-5.5";
const ONLY_LOCAL = { allow: ["ollama/*"] };

async function configure(more: object) {
  const [local, cloud] = [await world.simulate("chat"), await world.simulate("openai")];
  const providers = { ollama: served(local), cloud: served(cloud, { apiKey: "key-a" }) };
  await world.configure({ providers, combos: { smart: { targets: [CLOUD, LOCAL] } }, ...more });
  expect(world.gateway.services.config.problem()).toBeUndefined();
  return { local, cloud };
}

/** As opencode and pi say where they are. The admin token stands for a local program, once there are keys. */
const inFolder = (folder: string) => ({ apiKey: ADMIN_TOKEN, system: `Working directory: ${folder}` });
const named = (project: string) => ({ apiKey: ADMIN_TOKEN, headers: { "x-throughline-project": project } });
const title = { "x-claude-code-request-class": "auxiliary" };

async function recordOf(reply: { headers: Record<string, string> }) {
  const read = () => world.json(`/api/turns/${reply.headers["x-throughline-request-id"]}`);
  await expect.poll(async () => (await read()).outcome).toMatch(/completed|failed/);
  return read();
}

function repository(name: string) {
  const root = join(scratch, name);
  mkdirSync(join(root, "client", "src"), { recursive: true });
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
      cwd: root,
      stdio: "pipe",
    });
  git("init");
  git("commit", "--allow-empty", "-m", "Start");
  return { root, git };
}

describe("a project's rule", () => {
  test("skips a target that it does not allow, and the record says so", async () => {
    const { cloud } = await configure({ projects: { "/srv/acme": ONLY_LOCAL } });
    const reply = await world.ask("smart", inFolder("/srv/acme/api"), "chat");
    expect([targetOf(reply), cloud.counts.requests]).toEqual([LOCAL, 0]);
    expect((await recordOf(reply)).skipped).toEqual([{ target: CLOUD, reason: "project" }]);
    expect(targetOf(await world.ask("smart", inFolder("/srv/acme-two"), "chat"))).toBe(CLOUD);
  });

  test.each(["responses", "messages", "chat"] as const)("is named in the 403 that a %s client gets", async (client) => {
    await configure({ projects: { acme: ONLY_LOCAL } });
    const reply = await world.ask(CLOUD, named("acme"), client);
    const message = `The rule for the project acme does not allow "${CLOUD}". It allows: ollama/*.`;
    expect([reply.status, reply.error?.message]).toEqual([403, message]);
    expect(await recordOf(reply)).toMatchObject({ refusal: message, code: "model_not_allowed", attempts: [] });
  });

  test("sends a title whose route it bars to the model that the thread is on", async () => {
    const { cloud } = await configure({ routes: { side: CLOUD }, projects: { acme: ONLY_LOCAL } });
    const { thread } = await world.ask(LOCAL, named("acme"), "messages");
    const side = await world.ask("claude-haiku-4-5", { thread, apiKey: ADMIN_TOKEN, headers: title }, "messages");
    const helper = { thread, apiKey: ADMIN_TOKEN, headers: { "x-claude-code-agent-id": "a1" } };
    expect([targetOf(side), targetOf(await world.ask("smart", helper, "messages"))]).toEqual([LOCAL, LOCAL]);
    expect(cloud.counts.requests).toBe(0);
  });

  test("brings its own routes", async () => {
    await configure({ routes: { side: CLOUD }, projects: { acme: { routes: { side: LOCAL, default: LOCAL } } } });
    const side = (project: string) =>
      world.ask(CLOUD, { ...named(project), headers: { ...named(project).headers, ...title } }, "messages");
    expect([targetOf(await side("acme")), targetOf(await side("other"))]).toEqual([LOCAL, CLOUD]);
    expect(targetOf(await world.ask("mystery", named("acme")))).toBe(LOCAL);
    expect((await world.ask("mystery", named("other"))).status).toBe(400);
  });

  test("holds whatever project a header names, and through the folder in the base URL", async () => {
    await configure({ projects: { "/srv/acme": ONLY_LOCAL } });
    expect(targetOf(await world.ask("smart", { ...inFolder("/srv/acme"), ...named("free") }, "chat"))).toBe(LOCAL);
    const baseUrl = `${world.gateway.url}/p/${Buffer.from("/srv/acme").toString("base64url")}`;
    expect(targetOf(await world.ask("smart", { apiKey: ADMIN_TOKEN, baseUrl }))).toBe(LOCAL);
  });

  test("stays with a thread that has come under it, and no thread comes under two", async () => {
    await configure({ projects: { acme: ONLY_LOCAL, rival: { allow: ["cloud/*"] } } });
    const agent = world.agent("smart", named("free"));
    const from = async (project: string) => targetOf(await agent.say("Go on.").step(named(project)));
    expect([await from("free"), await from("acme"), await from("free")]).toEqual([CLOUD, LOCAL, LOCAL]);
    expect(await from("rival")).toContain("start a new conversation");
  });

  test("covers git worktrees and links, and a worktree's memories after it is gone", async () => {
    const { root, git } = repository("main");
    const [tree, link] = [join(scratch, "tree"), join(scratch, "link")];
    git("worktree", "add", tree);
    symlinkSync(root, link, "junction");
    await configure({ projects: { [root]: ONLY_LOCAL } });
    expect(targetOf(await world.ask("smart", inFolder(join(link, "client")), "chat"))).toBe(LOCAL);
    const reply = await world.ask("smart", { ...inFolder(tree), ...named(tree) }, "chat");
    expect([targetOf(reply), (await recordOf(reply)).project]).toEqual([LOCAL, root]);
  });

  test("for a part of a repository makes that part a project of its own", async () => {
    const { root } = repository("monorepo");
    await configure({ projects: { [join(root, "client")]: ONLY_LOCAL } });
    const reply = await world.ask("smart", { ...inFolder(join(root, "client", "src")), ...named(root) }, "chat");
    expect([targetOf(reply), (await recordOf(reply)).project]).toEqual([LOCAL, join(root, "client")]);
    expect(targetOf(await world.ask("smart", inFolder(root), "chat"))).toBe(CLOUD);
  });

  test.each([
    ["C:\\Work\\Acme", "c:/work/acme/api", true],
    ["/srv/acme/", "/srv/acme", true],
    ["/srv/acme", "/srv/other/../acme/api", true],
    ["/srv/acme", "/srv/acme-two", false],
    ["/srv/caf\u00e9", "/srv/cafe\u0301/api", true],
    ["acme", "/srv/acme", false],
  ])("for %s covers %s: %s", (name, folder, covers) => {
    expect(rulesFor(resolveConfig({ providers: {}, projects: { [name]: {} } }), folder)).toHaveLength(covers ? 1 : 0);
  });

  test.each([
    [{ "./acme": {} }, "whole path"],
    [{ "/srv/*": {} }, "takes no *"],
    [{ acme: { allow: ["*/opus"] } }, "may end in *"],
    [{ acme: { routes: { side: "nobody/small" } } }, "projects.acme.routes.side"],
  ])("is refused if it could not hold as meant: %j", (projects, message) => {
    expect(() => resolveConfig({ providers: {}, projects })).toThrow(message);
  });
});

describe("a memory", () => {
  test.each([
    ["no rule", {}, {}, true],
    ["a looser rule", ONLY_LOCAL, { allow: ["ollama/*", "cloud/*"] }, false],
    ["no rule, from one that has one", ONLY_LOCAL, {}, false],
    ["the same rule", ONLY_LOCAL, ONLY_LOCAL, true],
    ["a stricter rule", { allow: ["ollama/*", "cloud/*"] }, { allow: [LOCAL] }, true],
    ["a combo that leads elsewhere", ONLY_LOCAL, { allow: ["smart", LOCAL] }, false],
    ["a reseller's model", { allow: [LOCAL, "meta/*"] }, { allow: [LOCAL, "meta/llama-4"] }, false],
    ["any rule, from a private one", { ...ONLY_LOCAL, memory: "private" }, ONLY_LOCAL, false],
  ])("and a thread with %s", async (title, from, into, isShown) => {
    const word = `zz${title.replace(/\W/g, "")}`;
    const { local } = await configure({ memory: { enabled: true }, projects: { [word]: from, into } });
    await world.ask(LOCAL, named(word));
    await world.agent(LOCAL, named(word)).run(`The ${word} password is swordfish.`);
    const [{ id }] = (await world.json(`/api/memory/search?q=${word}`)).hits;
    const shownTo = async (project: string, args: object) => {
      local.reply({ calls: [{ name: "recall", args: { ...args, scope: "all" } }] });
      await world.ask(LOCAL, named(project));
      return local.requests.at(-1)!.raw.includes(`The ${word} password`);
    };
    for (const args of [{ query: word }, { id }]) {
      expect([await shownTo("into", args), await shownTo(word, args)]).toEqual([isShown, true]);
    }
  });
});

describe("a name that nothing owns", () => {
  test.each(["olama/qwen3:8b", "Ollama/qwen3:8b", "ollaam/qwen3:8b", "ollama\\qwen3:8b"])(
    "is refused as %s, although there is a default route",
    async (model) => {
      const { cloud } = await configure({ routes: { default: CLOUD } });
      const reply = await world.ask(model, { apiKey: ADMIN_TOKEN });
      expect([reply.status, cloud.counts.requests]).toEqual([400, 0]);
      expect(reply.error?.message).toContain('Did you mean "ollama/qwen3:8b"?');
    },
  );

  test("otherwise takes the default route, and the record says so", async () => {
    await configure({ routes: { default: CLOUD } });
    const reply = await world.ask("meta/llama-4", { apiKey: ADMIN_TOKEN });
    expect([targetOf(reply), (await recordOf(reply)).route]).toEqual([CLOUD, "default"]);
  });
});

test("neither a token count nor a title uses up a turn of a round-robin", async () => {
  await configure({ combos: { smart: { strategy: "round-robin", targets: [CLOUD, LOCAL] } } });
  const count = { model: "smart", messages: [{ role: "user", content: "Hello." }] };
  for (const before of [
    () => world.gateway.api("/v1/messages/count_tokens", { body: count }),
    () => world.ask("smart", { apiKey: ADMIN_TOKEN, headers: title }, "messages"),
  ]) {
    const targets = [];
    for (const _ of [1, 2])
      targets.push(targetOf(await before().then(() => world.ask("smart", { apiKey: ADMIN_TOKEN }))));
    expect(targets).toEqual([CLOUD, LOCAL]);
  }
});

test("the record lists a target that a cooldown or a cap made the turn pass over", async () => {
  const { cloud } = await configure({});
  cloud.fail({ type: "rate_limit", retryAfterSeconds: 600 });
  expect((await recordOf(await world.ask("smart", { apiKey: ADMIN_TOKEN }))).skipped).toBeUndefined();
  const { skipped } = await recordOf(await world.ask("smart", { apiKey: ADMIN_TOKEN }));
  expect(skipped).toEqual([{ target: CLOUD, reason: "cooldown", until: expect.any(Number) }]);
});

describe("a key's models", () => {
  const keyFor = async (models: string[]) => (await createKey(world.gateway.services.store, { models }, 0)).secret;

  test.each([
    ["side", title],
    ["subagent", { "x-claude-code-agent-id": "a1" }],
  ])("hold for the %s route", async (route, headers) => {
    const { cloud } = await configure({ routes: { [route]: CLOUD } });
    const reply = await world.ask(LOCAL, { apiKey: await keyFor(["ollama/*"]), headers }, "messages");
    expect([targetOf(reply), cloud.counts.requests]).toEqual([LOCAL, 0]);
    expect((await recordOf(reply)).skipped).toEqual([{ target: CLOUD, reason: "key" }]);
  });

  test("hold for the default route, and for an alias that looks like an allowed model", async () => {
    await configure({ routes: { default: CLOUD }, aliases: { "ollama/big": CLOUD } });
    const apiKey = await keyFor(["ollama/*", "qwen*"]);
    for (const model of ["qwen3", "ollama/big"]) expect((await world.ask(model, { apiKey })).status).toBe(403);
  });

  test("hold for a move and a model's description, although a project has routes", async () => {
    await configure({ projects: { acme: { routes: { side: LOCAL } } } });
    const apiKey = await keyFor(["ollama/*"]);
    const thread = (await world.ask(LOCAL, { apiKey })).headers["x-throughline-thread"];
    const headers = { authorization: `Bearer ${apiKey}` };
    const statusesFor = async (model: string) => [
      (await world.gateway.api(`/api/me/model?model=${model}`, { headers })).status,
      (await world.gateway.api(`/api/threads/${thread}/move`, { headers, body: { model } })).status,
    ];
    expect([await statusesFor(CLOUD), await statusesFor(LOCAL)]).toEqual([
      [403, 403],
      [200, 200],
    ]);
  });

  test("reach a combo's targets through its name, and only so", async () => {
    await configure({});
    const apiKey = await keyFor(["smart"]);
    expect([targetOf(await world.ask("smart", { apiKey })), (await world.ask(CLOUD, { apiKey })).status]).toEqual([
      CLOUD,
      403,
    ]);
  });
});
