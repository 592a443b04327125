import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { editDocument, parseDocument } from "../../src/config/document.ts";
import { locateHome } from "../../src/config/home.ts";
import { configJsonSchema } from "../../src/config/schema.ts";
import { loadConfig, openConfigSource } from "../../src/config/source.ts";
import { DEFAULT_RECALL_LIMITS } from "../../src/memory/budget.ts";

const home = locateHome(mkdtempSync(join(tmpdir(), "throughline-config-")));
afterAll(() => rmSync(home.dir, { recursive: true }));

function load(content: unknown, env = {}) {
  const raw = typeof content === "string" || content instanceof Buffer;
  writeFileSync(home.configFile, raw ? content : JSON.stringify(content, null, 2));
  return loadConfig(home, env);
}
const provider = (settings: object, env = {}) => load({ providers: { p: settings } }, env).providers.get("p")!;

describe("loading", () => {
  test("comments, trailing commas, a BOM and CRLF are all accepted", () => {
    const text = '\uFEFF{\r\n // mine\r\n "providers": { /* x */ "local": { "preset": "ollama", }, },\r\n}\r\n';
    expect(load(text).providers.get("local")).toMatchObject({ type: "chat", baseUrl: "http://127.0.0.1:11434/v1" });
  });

  test("a file that Windows PowerShell saved as UTF-16 is refused by its encoding", () => {
    expect(() => load(Buffer.from("\uFEFF{}", "utf16le"))).toThrow("Save it as UTF-8");
  });

  test.each([
    ['{\n "memory": {}\n "store": {}\n}', "line 3: comma expected"],
    ['{\n "memory": {},\n "memory": {}\n}', 'line 3: "memory" is given twice'],
    ['{\n\n "memroy": {}\n}', "line 3: memroy: unknown key"],
    ['{ "memory": {\r\n "enabled": "yes" } }', "line 2: memory.enabled: expected boolean"],
    ["[]", "expected an object"],
    [{ providers: { "a/b": { type: "chat" } } }, "providers.a/b: a name is"],
    [{ providers: { p: {} } }, 'providers.p: needs a "type" or a "preset"'],
    [{ providers: { p: { type: "claude" } } }, "providers.p.type: expected one of"],
    [{ providers: { p: { preset: "azure" } } }, 'needs a "baseUrl"'],
    [{ providers: { p: { type: "chat", baseUrl: "localhost:8000" } } }, "providers.p.baseUrl: expected an http://"],
    [{ providers: { p: { type: "chat", apiKey: "a", apiKeys: ["b"] } } }, "not both"],
    [{ providers: { p: { type: "chat", apiKey: "a", auth: "forward" } } }, "providers.p.auth"],
    [{ providers: { p: { type: "chat", apiKey: "sk-…abc" } } }, "providers.p.apiKey: has a character"],
    [{ providers: { p: { type: "chat", models: { m: { window: 1 } } } } }, "providers.p.models.m.window: unknown key"],
    [{ combos: { c: { targets: ["nobody/m"] } } }, 'combos.c.targets[0]: there is no provider named "nobody"'],
    [{ combos: { c: { targets: [{ model: "claude/m", weight: 0 }] } } }, "combos.c.targets[0].weight"],
    [{ combos: { c: { targets: ["a"] } }, aliases: { a: "c" } }, "leads back to itself"],
    [{ routes: { default: "constructor" } }, "is not provider/model, a combo or an alias"],
    [{ timeouts: { idleMs: 2 ** 31 } }, "timeouts.idleMs"],
    [{ store: { url: "$DATABASE" } }, "store.url: $DATABASE is not set"],
  ])("a mistake names its line or key: %j", (content, message) => {
    expect(() => load(content)).toThrow(message);
  });

  test("a mistake never quotes a secret", () => {
    const providers = { p: { type: "chat", baseUrl: "https://me:hunter2@host/v1", apiKey: "hunter2\u00e9" } };
    expect(() => load({ providers, store: { url: "mysql://me:hunter2@db" } })).toThrow(/^(?![\s\S]*hunter2)/);
  });

  test("a variable is read from the environment, and an unset one disables only its own provider", () => {
    expect(provider({ type: "openai", apiKeys: ["$A", "$B"] }, { A: " a\r" })).toMatchObject({
      apiKeys: ["a"],
      unusable: undefined,
    });
    const config = load({ providers: { p: { type: "chatgpt", apiKey: "$A" }, q: { preset: "vllm" } } });
    expect(config.providers.get("p")).toMatchObject({
      auth: "keys",
      unusable: expect.stringContaining("$A is not set"),
    });
    expect(config.providers.get("q")!.unusable).toBeUndefined();
    expect(config.warnings).toEqual([expect.stringContaining("line 5: providers.p.apiKey")]);
  });

  test("with no providers, logins go to their own vendors and keys in the environment are offered", () => {
    const { providers, detected } = load("// nothing yet\n", { GOOGLE_API_KEY: "g", OPENAI_API_KEY: " " });
    expect(detected).toBe(true);
    expect([...providers.values()].map(({ name, auth }) => `${name} ${auth}`)).toEqual([
      "chatgpt accounts",
      "claude forward",
      "openai forward",
      "google keys",
    ]);
  });

  test.each([
    [{ type: "chatgpt" }, true],
    [{ type: "openai", baseUrl: "HTTPS://ChatGPT.com:443/backend-api/codex/" }, true],
    [{ type: "chatgpt", baseUrl: "https://chatgpt.com.example.org/backend-api" }, false],
    [{ type: "chatgpt", baseUrl: "https://chatgpt.com/backend-api-2" }, false],
    [{ type: "chatgpt", native: false }, false],
  ])("native follows the base URL unless it is set: %j", (settings, native) => {
    expect(provider(settings).native).toBe(native);
  });

  test("a vendor's host brings its preset, and a local port does not", () => {
    expect(provider({ type: "chat", baseUrl: "https://api.deepseek.com/v1" }).preset).toBe("deepseek");
    expect(provider({ type: "chat", baseUrl: "http://127.0.0.1:8000/v1" }).preset).toBeUndefined();
  });

  test("the default recall budget is memory's own", () => {
    expect(load({}).memory.budget).toEqual(DEFAULT_RECALL_LIMITS);
  });

  test("the JSON Schema requires nothing and knows every key", () => {
    const schema: any = configJsonSchema();
    expect(schema.required).toBeUndefined();
    expect(schema.additionalProperties).toBe(false);
    expect(schema.properties.providers.additionalProperties.properties.type.enum).toContain("gemini");
  });
});

describe("reloading", () => {
  test("a bad file warns once and leaves the last good config, but a bad retention setting counts as off", async () => {
    load({ memory: { enabled: true }, nativeReasoningRetention: { modelSwitch: true } });
    const warnings: string[] = [];
    const source = openConfigSource({ home, env: {}, warn: (message) => warnings.push(message) });
    const good = source.current();

    writeFileSync(home.configFile, "{ nonsense");
    await source.reload();
    await source.reload();
    expect(source.current()).toBe(good);
    expect(warnings).toEqual([expect.stringContaining("last good config")]);
    await expect(source.edit(() => [{ path: ["memory"] }])).rejects.toThrow("line 1");
    expect(readFileSync(home.configFile, "utf8")).toBe("{ nonsense");

    load({ nativeReasoningRetention: { modelSwitch: true, accountSwitch: "true" } });
    await expect.poll(() => source.problem(), { timeout: 30_000 }).toBeUndefined();
    expect(source.current().nativeReasoningRetention).toEqual({ modelSwitch: false, accountSwitch: false });
    expect(warnings[1]).toContain("nativeReasoningRetention.accountSwitch");
    source.close();
  });

  test("a file caught empty in the middle of a save changes nothing, and one that stays empty does", async () => {
    load({ providers: {} });
    const source = openConfigSource({ home, env: {} });
    source.close();
    writeFileSync(home.configFile, "");
    await source.reload();
    expect(source.current().detected).toBe(false);
    await source.reload();
    expect(source.current().detected).toBe(true);
  });
});

describe("editing", () => {
  test("adding a key and removing it again gives back the same bytes", () => {
    for (const text of ['\uFEFF{\r\n\t"a": 1 // one\r\n\t// last\r\n}\r\n', '// top\n{\n    "a": 1, /* one */\n}']) {
      const added = editDocument(text, [{ path: ["b", "c"], value: true }]);
      expect(parseDocument(added, "").value).toEqual({ a: 1, b: { c: true } });
      expect(added.includes("\r")).toBe(!/[^\r]\n/.test(added));
      expect(editDocument(added, [{ path: ["b"] }])).toBe(text);
    }
  });

  test("any edit gives the value asked for, and keeps the comments between the keys", () => {
    const key = fc.constantFrom("a", "b", "c", 'q"');
    const gap = fc.constantFrom("", " ", "\n  ", " // note, }\n", "/* note */", "\r\n// note\r\n  ");
    const members = fc.uniqueArray(fc.tuple(key, gap, gap), { selector: ([name]) => name });
    const change = fc.tuple(key, fc.constantFrom(undefined, 2, { x: [1] }));
    const property = fc.property(members, fc.boolean(), gap, fc.array(change), (entries, trailing, end, changes) => {
      const body = entries.map(([name, before, after]) => `${before}${JSON.stringify(name)}: 1${after}`).join(",");
      const text = `{${body}${trailing && body ? "," : ""}${end}}`;
      const edited = editDocument(
        text,
        changes.map(([name, value]) => ({ path: [name], value })),
      );
      const expected = Object.fromEntries([...entries.map(([name]) => [name, 1]), ...changes]);
      expect(parseDocument(edited, "").value).toEqual(expected);
      expect(edited.split("note").length).toBe(text.split("note").length);
    });
    fc.assert(property, { seed: 4, numRuns: 1000 });
  });
});
