import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { importTranscript } from "../../src/memory/transcripts/import.ts";
import { describeOn, describeStores } from "../support/stores.ts";
import { claudeTranscript, codexTranscript, memoryOf } from "./samples.ts";

const main = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const yesterday = new Date(Date.now() - 86_400_000).toISOString();

function save(dir: string, name: string, content: string | Buffer) {
  const path = join(dir, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

const commandsIn =
  (dir: string) =>
  (...args: string[]) => {
    const env = { THROUGHLINE_HOME: dir, CODEX_HOME: join(dir, "codex"), CLAUDE_CONFIG_DIR: join(dir, "claude") };
    return new Promise<{ failed: boolean; stdout: string; stderr: string }>((resolve) => {
      execFile(process.execPath, [main, "memory", ...args], { env }, (error, stdout, stderr) =>
        resolve({ failed: error !== null, stdout, stderr }),
      );
    });
  };

describeStores("the memory commands", (stores) => {
  test("import both clients' transcripts, once, and search and forget them", async () => {
    const place = await stores.place();
    const memory = commandsIn(place.dir);
    save(place.dir, "config.json", JSON.stringify({ store: { url: place.url } }));
    save(place.dir, "codex/sessions/2026/rollout.jsonl", codexTranscript(yesterday));
    save(place.dir, "claude/projects/blog/one.jsonl", claudeTranscript(yesterday));

    expect((await memory("import")).stdout).toContain("Transcripts read: 2. Memories stored: 6.");
    expect(JSON.parse((await memory("search", "staging", "port", "--json")).stdout)).toMatchObject([
      { thread: "codex-1", project: "/srv/shop", role: "user", at: Date.parse(yesterday) },
    ]);
    expect((await memory("forget", "--project", "/srv/blog", "--yes")).stdout).toBe("Forgot 3 memories.\n");
    expect(JSON.parse((await memory("import", "--json")).stdout)).toMatchObject({ stored: 0, skipped: 6 });
  });
});

describeOn("sqlite", "the memory commands", (stores) => {
  test("`on` keeps the config's comments, and `stats` shows it", async () => {
    const { dir } = await stores.place();
    const file = save(dir, "config.json", "{\n  // mine\n}\n");
    await commandsIn(dir)("on");
    expect(readFileSync(file, "utf8")).toContain("// mine");
    expect((await commandsIn(dir)("stats")).stdout).toContain("Memory is on, and holds 0 memories");
  });

  test("a note is pinned in the project of its folder, listed, shown, put in the brief and forgotten", async () => {
    const { dir } = await stores.place();
    const memory = commandsIn(dir);
    save(dir, "shop/.git/HEAD", "");
    const inside = dirname(save(dir, "shop/src/a.ts", ""));
    expect((await memory("add", "Use", "tabs.", "--project", inside)).stdout).toMatch(
      /^Pinned n1 in .*shop\.\nNew threads get no/,
    );
    expect((await memory("add", " ")).stderr).toContain("must not be empty");
    await memory("on");
    expect(await memory("brief", "--project", inside)).toMatchObject({
      stdout: expect.stringContaining("Use tabs."),
      stderr: "",
    });
    expect((await memory("list", "--all")).stdout).toMatch(/n1 .*pinned.*Use tabs/);
    expect((await memory("show", "n1")).stdout).toMatch(/by user.*\nUse tabs\./);
    await memory("forget", "n1");
    expect(await memory("show", "n1")).toMatchObject({ failed: true, stderr: expect.stringContaining("no note") });
  });

  test("an import files a transcript under the rule that covers its folder, not under the repository around it", async () => {
    const { dir } = await stores.place();
    save(dir, "shop/.git/HEAD", "");
    const vault = dirname(save(dir, "shop/vault/a.ts", ""));
    save(dir, "config.json", JSON.stringify({ projects: { [vault]: { memory: "private" } } }));
    await commandsIn(dir)("import", save(dir, "one.jsonl", claudeTranscript(yesterday, { cwd: vault })));
    expect(JSON.parse((await commandsIn(dir)("stats", "--json")).stdout).projects).toMatchObject([{ project: vault }]);
  });

  test("forgetting by a selection needs a yes, and a no-store mark holds", async () => {
    const place = await stores.place();
    const { say, texts } = memoryOf(await stores.open(place), "default");
    await say(["zebra"]);
    const refusal = await commandsIn(place.dir)("forget", "--thread", "t1");
    expect(refusal).toMatchObject({ failed: true, stderr: expect.stringContaining("forget 1 memory for good") });
    await commandsIn(place.dir)("no-store", "t1");
    await say(["zebra again"]);
    expect(await texts("zebra")).toEqual(["zebra"]);
  });

  test("a damaged line and a foreign file are named, and the rest is imported", async () => {
    const { dir } = await stores.place();
    save(dir, "in/a.jsonl", "name,port\n");
    save(dir, "in/b.jsonl", `${codexTranscript(yesterday)}\n{"type":"respo`);
    const { failed, stdout, stderr } = await commandsIn(dir)("import", join(dir, "in"));
    expect(stderr).toMatch(/a\.jsonl was not imported.*\n.*b\.jsonl: line 10 is not a JSON object/);
    expect([failed, stdout.split("\n")[0]]).toEqual([true, "Transcripts read: 1. Memories stored: 3."]);
  });
});

describeOn("sqlite", "a transcript", (stores) => {
  async function imported(content: string | Buffer, notBefore = 0) {
    const place = await stores.place();
    const store = await stores.open(place);
    const { tenant, search } = memoryOf(store);
    const counts = await importTranscript(save(place.dir, "a.jsonl", content), {
      store,
      tenant,
      now: Date.now(),
      notBefore,
    });
    return { counts, search };
  }

  test.each([
    ["as written", (text: string) => text],
    ["with a BOM, CRLF and blank lines", (text: string) => `\ufeff${text.replaceAll("\n", "\r\n\r\n")}`],
    ["without its last newline", (text: string) => text.trimEnd()],
  ])("is read %s, without secrets or boilerplate", async (_, saved) => {
    const { search } = await imported(saved(codexTranscript(yesterday)));
    expect((await search("cafe password cat sandbox cwd")).map((hit) => hit.text).sort()).toEqual([
      "DB_PASSWORD=[redacted]",
      "Staging listens on port 6543, at the café.\u2028Really.",
      'exec_command\ncmd="cat .env"',
    ]);
  });

  test("of a sub-agent goes to a thread of its own", async () => {
    const claude = await imported(claudeTranscript(yesterday, { agentId: "a1" }));
    expect(await claude.search("deploys Thursday")).toContainEqual(expect.objectContaining({ thread: "claude-1/a1" }));
    const codex = await imported(codexTranscript(yesterday, { id: "a2", session_id: "codex-1" }));
    expect(await codex.search("staging")).toMatchObject([{ thread: "codex-1/a2" }]);
  });

  test("that is past the age cap is counted and left out", async () => {
    expect((await imported(claudeTranscript(yesterday), Date.now())).counts).toMatchObject({ stored: 0, tooOld: 3 });
  });
});
