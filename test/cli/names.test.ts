import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { byIdOrStart } from "../../src/cli/ids.ts";
import { codexTranscript } from "../memory/samples.ts";
import { createUser, write } from "./user.ts";

test("an id's start names one thing, and never one of several", () => {
  const all = [{ id: "key_ab" }, { id: "key_abc1" }, { id: "key_abc2" }, { id: "other" }];
  expect(["key_ab", "othe", "oth"].map((typed) => byIdOrStart(all, typed, "keys")?.id)).toEqual([
    "key_ab",
    "other",
    undefined,
  ]);
  expect(() => byIdOrStart(all, "key_abc", "keys")).toThrow(/Several keys.*key_abc1\nkey_abc2/s);
});

test("memory takes a project by a folder in it and a thread by its start, and names a project that it lacks", async () => {
  const user = createUser();
  for (const folder of [".git", "src"]) mkdirSync(join(user.work, folder));
  const transcript = join(user.folder, "rollout.jsonl");
  write(transcript, codexTranscript(new Date().toISOString()));
  await user.throughline(["memory", "import", transcript, "--project", user.work]);

  const search = (cwd: string, ...scope: string[]) =>
    user.throughline(["memory", "search", "staging", ...scope], { cwd });
  const [found, elsewhere] = await Promise.all([
    search(join(user.work, "src"), "--project", ".", "--thread", "code"),
    search(user.folder, "--project", "."),
  ]);
  expect(found.stdout, found.output).toContain("codex-1");
  expect(elsewhere).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`nothing of the project ${user.folder}.`),
  });
  expect(elsewhere.stderr).toContain(user.work);
});
