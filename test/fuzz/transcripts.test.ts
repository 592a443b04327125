import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { importTranscript } from "../../src/memory/transcripts/import.ts";
import { describeStores } from "../support/stores.ts";
import { damage, damaged, runs } from "./fuzzing.ts";

const anything = fc.oneof(
  fc.jsonValue({ maxDepth: 1, stringUnit: "binary" }),
  fc.constantFrom("\0", "\ud800", "x".repeat(5_000), "-271821-04-20T00:00:00Z", "<system-reminder>", { toString: 1 }),
);

/** The same shape, with any part of it now and then replaced by something else. */
function bent(value: unknown): fc.Arbitrary<unknown> {
  const fields = (object: object) =>
    Object.fromEntries(Object.entries(object).map(([key, inner]) => [key, bent(inner)]));
  const same = Array.isArray(value)
    ? fc.tuple(...value.map(bent))
    : typeof value === "object"
      ? fc.record(fields(value!))
      : fc.constant(value);
  return fc.oneof({ weight: 9, arbitrary: same }, { weight: 1, arbitrary: anything });
}

const timestamp = "2026-12-01T00:00:00Z";
const text = [{ type: "text", text: "Some words." }];
const claude = (type: string, content: unknown) => ({
  type,
  timestamp,
  sessionId: "s",
  cwd: "/p",
  message: { content },
});
const codex = (payload: object, type = "response_item") => ({ type, timestamp, payload });
const LINES = [
  claude("user", "A prompt."),
  { ...claude("assistant", [...text, { type: "tool_use", id: "c", name: "ls", input: { path: "." } }]), agentId: "a" },
  claude("user", [{ type: "tool_result", tool_use_id: "c", content: text, is_error: true }]),
  { type: "queue-operation", operation: "enqueue", content: "Wait." },
  { type: "queue-operation", operation: "remove" },
  { type: "attachment", attachment: { type: "queued_command", commandMode: "prompt", prompt: text } },
  codex({ id: "i", session_id: "s", cwd: "/p" }, "session_meta"),
  codex({ type: "message", role: "user", content: text }),
  codex({ type: "function_call", call_id: "c", name: "ls", arguments: '{"path":"."}' }),
  codex({ type: "custom_tool_call_output", call_id: "c", output: text }),
];
const lines = fc.array(fc.tuple(fc.oneof(...LINES.map(bent)), fc.option(damage("\n", '"', "\r"), { freq: 2 })), {
  maxLength: 6,
});

describeStores("a transcript", (stores) => {
  test("gives up its last good line whatever is before it, and adds nothing the second time", async () => {
    const [store, dir] = [await stores.open(), mkdtempSync(join(tmpdir(), "throughline-fuzz-"))];
    const file = join(dir, "session.jsonl");
    let count = 0;
    const property = fc.asyncProperty(lines, async (before) => {
      const options = { store, tenant: `t${count++}`, now: Date.UTC(2027, 0, 1), notBefore: 0 };
      const all = [...before, [claude("user", "The walrus sleeps."), null] as const];
      writeFileSync(
        file,
        Buffer.concat(
          all.flatMap(([line, places]) => [damaged(JSON.stringify(line), places ?? []), Buffer.from("\n")]),
        ),
      );
      await importTranscript(file, options);
      expect(await store.listMemoryIds({ scope: { tenant: options.tenant }, containing: "walrus" })).toHaveLength(1);
      expect((await importTranscript(file, options)).stored).toBe(0);
    });
    await fc.assert(property, runs(80)).finally(() => rmSync(dir, { recursive: true }));
  });
});
