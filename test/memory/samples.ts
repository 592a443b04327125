import { randomUUID } from "node:crypto";
import type { Store } from "../../src/store/store.ts";

/** A tenant of its own on a store that a suite shares. */
export function memoryOf(store: Store, tenant: string = randomUUID()) {
  const scoped = (scope = {}) => ({ tenant, ...scope });
  const search = (query: string, scope = {}, page = {}) =>
    store.searchMemories({ scope: scoped(scope), query, limit: 10, ...page });
  return {
    tenant,
    search,
    texts: async (query: string, scope = {}) => (await search(query, scope)).map((hit) => hit.text),
    say: (texts: string[], where = {}) =>
      store.importMemories({
        ...{ tenant, project: "shop", thread: "t1", at: 1_000, ...where },
        memories: texts.map((text) => ({ role: "user", text })),
      }),
  };
}

const lines = (...values: object[]) => values.map((value) => `${JSON.stringify(value)}\n`).join("");

export function codexTranscript(timestamp: string, meta = {}) {
  const item = (payload: object) => ({ timestamp, type: "response_item", payload });
  const message = (role: string, text: string) =>
    item({ type: "message", role, content: [{ type: "input_text", text }] });
  return lines(
    { timestamp, type: "session_meta", payload: { id: "codex-1", cwd: "/srv/shop", ...meta } },
    message("developer", "Sandbox rules."),
    message("user", "<environment_context>\n<cwd>/srv/shop</cwd>\n</environment_context>"),
    message("user", "Staging listens on port 6543, at the café.\u2028Really."),
    { timestamp, type: "event_msg", payload: { type: "user_message", message: "Staging listens on port 6543." } },
    item({ type: "reasoning", encrypted_content: "gAAAA", summary: [] }),
    item({ type: "function_call", call_id: "c1", name: "exec_command", arguments: '{"cmd":"cat .env"}' }),
    item({ type: "function_call_output", call_id: "c1", output: "DB_PASSWORD=hunter2222" }),
  );
}

export function claudeTranscript(timestamp: string, more = {}) {
  const line = (type: string, content: unknown, flags = {}) => ({
    ...{ type, timestamp, sessionId: "claude-1", cwd: "/srv/blog", ...more, ...flags },
    message: { role: type, content },
  });
  return lines(
    { type: "queue-operation", timestamp },
    line("user", "Caveat: the messages below were generated.", { isMeta: true }),
    line("user", "Deploys happen on Thursdays."),
    line("assistant", [
      { type: "thinking", thinking: "Private.", signature: "abc" },
      { type: "tool_use", id: "toolu_1", name: "Read", input: { file_path: "deploy.sh" } },
    ]),
    line("user", [{ type: "tool_result", tool_use_id: "toolu_1", content: [{ type: "text", text: "rsync -a ." }] }]),
  );
}

/** Stands in for a model that writes notes: "Decided X: Y." becomes "X is Y", and replaces any earlier note on X. */
export function notesModel({ userText }: { userText: string }) {
  const shown = userText.split("\n").flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));
  const notes = shown.flatMap(({ id, by, text }) => {
    const [, subject, choice] = /Decided (\w+): (\w+)/.exec(text) ?? [];
    const replaces = shown.filter((other) => other.text.startsWith(`${subject} is`)).map((other) => other.id);
    const note = { sources: [id], by, topic: "decision", text: `${subject} is ${choice}`, priority: "high", replaces };
    return subject ? note : [];
  });
  return `\`\`\`json\n${JSON.stringify({ notes })}\n\`\`\``;
}
