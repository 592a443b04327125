import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { createAgent } from "../support/agents.ts";
import { spawnGateway } from "../support/gateway.ts";
import { signedFor } from "./vendors.ts";
import { useVendors } from "./world.ts";

const world = useVendors();

const MINUTE = 60_000;
const jwt = (claims) => `eyJhbGciOiJub25lIn0.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.made-up`;
let programs = 0;

/** A provider whose command runs `source`, in which `run` counts its runs from 1. */
async function withProgram(source: string, settings = {}, ...args: string[]) {
  const log = join(world.folder, `runs-${++programs}`);
  writeFileSync(log, "");
  const count = `const fs = require("fs"), log = ${JSON.stringify(log)}; fs.appendFileSync(log, "."); const run = fs.statSync(log).size;`;
  const apiKeyCommand = [process.execPath, "-e", count + source, ...args];
  await world.gateway.reconfigure({
    providers: { corp: { type: "chat", baseUrl: `${world.origin}/v1`, apiKeyCommand, ...settings } },
  } as any);
  return { runs: () => readFileSync(log).length, ask: () => world.agent("chat", "corp/model").run("Hello.") };
}

describe("apiKeyCommand", () => {
  test("runs with no shell, and once for the turns that ask together", async () => {
    const argument = "$(echo)&%PATH%;*";
    const { runs, ask } = await withProgram("console.log(process.argv[1])", {}, argument);
    await Promise.all([ask(), ask(), ask()]);
    expect(world.requests.map(({ headers }) => headers.authorization)).toEqual(Array(3).fill(`Bearer ${argument}`));
    expect(runs()).toBe(1);
  });

  test.each([
    ["a token that names no expiry", () => "token", 4, 6],
    ["a JWT", (now) => jwt({ exp: now + 3600 }), 54, 56],
    [
      "what `az` prints",
      (now) => `\ufeff${JSON.stringify({ accessToken: "token", expires_on: now + 1800 }, null, 2)}\r\n`,
      24,
      26,
    ],
    ["an OAuth reply", () => JSON.stringify({ access_token: "token", expires_in: "1200" }), 14, 16],
  ])("runs again before %s expires", async (_name, print, keptMinutes, renewedMinutes) => {
    const printed = print(Math.floor((Date.now() + world.laterMs) / 1000));
    const { runs, ask } = await withProgram(`console.log(${JSON.stringify(printed)})`);
    const counts: number[] = [];
    for (const minutes of [0, keptMinutes, renewedMinutes - keptMinutes]) {
      world.laterMs += minutes * MINUTE;
      expect((await ask()).ok).toBe(true);
      counts.push(runs());
    }
    expect(counts).toEqual([1, 1, 2]);
    expect(world.last().headers.authorization).toMatch(/^Bearer (token|eyJ\S+)$/);
  });

  test("runs again after a 401, once, and the thread keeps its reasoning", async () => {
    const { runs } = await withProgram("console.log('secret-token-' + run)");
    const agent = world.agent("chat", "corp/model");
    await agent.run("One.");
    const refusal = { status: 401, body: { error: { message: "secret-token-3 has expired" } } };
    world.answer(refusal);
    expect((await agent.run("Two.")).ok).toBe(true);
    expect(world.last().headers.authorization).toBe("Bearer secret-token-2");
    expect(world.last().raw).toContain("reasoning_content");

    world.answer(refusal, refusal);
    expect(await agent.run("Three.")).toMatchObject({ status: 401, error: { message: "[redacted] has expired" } });
    expect(runs()).toBe(3);
  });

  test("that fails leaves a token in use for as long as it is good", async () => {
    const { ask } = await withProgram(`run > 1 ? process.exit(1) : console.log('{"token":"t","expires_in":600}')`);
    const statuses: number[] = [];
    for (const minutes of [0, 6, 5]) {
      world.laterMs += minutes * MINUTE;
      statuses.push((await ask()).status);
    }
    expect(statuses).toEqual([200, 200, 401]);
  });

  test.each([
    ["console.log('a-secret'); console.error('a-secret'); process.exit(3)", "ended with 3"],
    ["", "printed nothing"],
    ["console.log('Warning: a-secret\\ntoken')", "something other than one token"],
    ["setInterval(() => console.log('a-secret'.repeat(9999)))", "far more than a token"],
  ])("that does `%s` is named as the cause, and is not quoted", async (source, words) => {
    const { raw, status } = await (await withProgram(source)).ask();
    expect({ status, raw }).toEqual({ status: 401, raw: expect.stringContaining(words) });
    expect(raw).not.toContain("a-secret");
    expect(world.requests).toEqual([]);
  });

  test("that does not exist is named too", async () => {
    const { ask } = await withProgram("", { apiKeyCommand: ["no-such-program-for-tokens"] });
    expect((await ask()).raw).toContain("not on the gateway's PATH");
  });

  test("gives a key the vendor's header for keys, and an Entra token the one for tokens", async () => {
    const azure = { ...world.provider("azure"), type: undefined, apiKey: undefined };
    await (await withProgram("console.log('plain-key')", azure)).ask();
    expect(world.last().headers).toMatchObject({ "api-key": "plain-key" });
    await (await withProgram(`console.log('"${jwt({})}"')`, azure)).ask();
    expect(world.last().headers).toMatchObject({ authorization: `Bearer ${jwt({})}` });
  });

  test("counts as a key, which a request with a plan's login is never billed to unasked", async () => {
    await withProgram("console.log('token')", { models: ["model"] });
    const reply = await world.agent("messages", "model", { apiKey: "sk-ant-oat-made-up" }).run("Hello.");
    expect(reply.raw).toContain("would be billed to an API key");
  });

  test("cannot be set, read or pointed at another host through the API", async () => {
    await withProgram("console.log('token')");
    const put = async (name, body) =>
      (await world.gateway.api(`/api/providers/${name}`, { method: "PUT", body })).text();
    expect(await put("corp", { apiKeyCommand: ["other"] })).toContain("only in the config file");
    expect(await put("new", { type: "chat", apiKeyCommand: ["other"] })).toContain("only in the config file");
    expect(await put("corp", { baseUrl: "http://localhost:1/v1" })).toContain("only in the config file");
    expect(
      await put("corp", { baseUrl: null, baseUrls: { chat: `${world.origin}/v1`, openai: "http://localhost:1" } }),
    ).toContain("only in the config file");
    const view = await put("corp", { dailyCapUsd: 5 });
    expect(JSON.parse(view)).toMatchObject({ keySource: "command", dailyCapUsd: 5 });
    expect(view).not.toContain("console.log");
    expect(JSON.parse(await put("corp", { apiKey: "typed" })).keySource).toBeUndefined();
  });
});

test("the API points the machine's sign-in only at its own cloud", async () => {
  await world.gateway.reconfigure({ providers: { own: world.provider("vertex") } });
  const put = async (name, body) => (await world.gateway.api(`/api/providers/${name}`, { method: "PUT", body })).status;
  const elsewhere = { baseUrl: "http://localhost:1" };
  for (const settings of [
    { preset: "bedrock", region: "us-east-1" },
    { preset: "vertex", project: "p" },
    { preset: "foundry" },
    { preset: "azure", auth: "entra" },
  ]) {
    expect(await put("new", { ...settings, ...elsewhere })).toBe(400);
  }
  expect(await put("own", elsewhere)).toBe(400);
  expect(await put("own", { region: "global" })).toBe(200);
  expect(await put("aws", { preset: "bedrock", region: "us-east-1" })).toBe(200);
  expect(await put("google", { preset: "vertex", project: "p", region: "eu" })).toBe(200);
  expect(await put("entra", { preset: "foundry", baseUrl: "https://acme.services.ai.azure.com" })).toBe(200);
});

describe("the built command, with its bundled libraries,", () => {
  async function start(env) {
    const { provider } = world;
    const keyless = { apiKey: undefined };
    const providers = {
      bedrock: provider("bedrock", { profile: "work" }),
      vertex: provider("vertex"),
      foundry: provider("foundry", keyless),
      azure: provider("azure", { ...keyless, auth: "entra" }),
    };
    const gateway = await spawnGateway(
      { providers },
      { env: { AZURE_TOKEN_CREDENTIALS: "AzureCliCredential", ...env } },
    );
    onTestFinished(gateway.close);
    return { gateway, ask: (model) => createAgent("chat", { baseUrl: gateway.url, model }).run("Hello.") };
  }

  test.each(["aws", "azure", "google"])("needs no package for %s, since users install none", (name) => {
    expect(readFileSync(`dist/providers/clouds/libraries/${name}.js`, "utf8")).not.toMatch(
      /^(im|ex)port .* from "(@|google)/m,
    );
  });

  test("signs in to each cloud as that cloud's own tools do", async () => {
    const file = (name, text) => {
      writeFileSync(join(world.folder, name), text, { mode: 0o755 });
      return join(world.folder, name);
    };
    const keys = { Version: 1, AccessKeyId: "AKIDPROFILE", SecretAccessKey: "of-the-profile" };
    const printKeys = file("keys.cjs", `console.log(${JSON.stringify(JSON.stringify(keys))})`);
    const printToken = `const { argv } = process, accessToken = "for-" + argv[argv.indexOf("--resource") + 1];
      console.log(JSON.stringify({ accessToken, expires_on: Math.floor(Date.now() / 1000) + 3600 }))`;
    file("az", `#!/bin/sh\nexec "${process.execPath}" "${file("az.cjs", printToken)}" "$@"`);
    file("az.cmd", `@"${process.execPath}" "%~dp0az.cjs" %*`);
    const { ask } = await start({
      ...world.env,
      AWS_CONFIG_FILE: file(
        "aws-config",
        `[profile work]\ncredential_process = "${process.execPath}" "${printKeys}"\n`,
      ),
      PATH: world.folder + delimiter + process.env.PATH,
    });

    expect((await ask("bedrock/anthropic.claude-sonnet-4-6")).ok).toBe(true);
    expect(signedFor(world.last(), "of-the-profile")).toBe("eu-west-1 bedrock");
    await ask("foundry/claude-haiku-4-5");
    expect(world.last().headers.authorization).toBe("Bearer for-https://ai.azure.com");
    await ask("azure/gpt-5.5");
    expect(world.last().headers.authorization).toBe("Bearer for-https://cognitiveservices.azure.com");

    const { issued } = world.tokens;
    await ask("vertex/claude-haiku-4-5");
    await ask("vertex/gemini-3.5-flash");
    expect(world.last().headers.authorization).toBe(`Bearer ya29.made-up-${issued + 1}`);
    world.answer({ status: 401, body: { error: { message: "Request had invalid authentication credentials." } } });
    expect((await ask("vertex/claude-haiku-4-5")).ok).toBe(true);
    expect(world.last().headers.authorization).toBe(`Bearer ya29.made-up-${issued + 2}`);
  });

  test("says how to sign in where the machine is not, and doctor adds the library's reason", async () => {
    const { gateway, ask } = await start({ PATH: "" });
    expect((await ask("bedrock/claude-opus-4-8")).raw).toContain("aws sso login");
    expect((await ask("vertex/claude-opus-4-8")).raw).toContain("gcloud auth application-default login");
    expect((await ask("foundry/claude-opus-4-8")).raw).toContain("az login");
    expect(world.requests).toEqual([]);
    expect((await gateway.cli("doctor")).stdout).toContain("Could not load the default credentials");
  });
});
