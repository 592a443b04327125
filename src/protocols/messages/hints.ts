import { type Item, isFromModel, isInstruction, textOf } from "../../conversation/items.ts";
import type { ModelRequest, ThreadHints } from "../../conversation/request.ts";
import type { RawJson } from "../../conversation/text.ts";
import { isCallable } from "../../conversation/tools.ts";
import { memoize } from "../../memo/memoize.ts";
import type { Body } from "../../wire/body.ts";
import { type Headers, header } from "../../wire/headers.ts";
import type { Json } from "../../wire/json.ts";
import { asFields, asString, parseJson } from "../../wire/unknown.ts";

type Purpose = ThreadHints["purpose"];

export function readHints(body: Body, headers: Headers, request: ModelRequest): ThreadHints {
  const metadata = body.get("metadata");
  const session = header(headers, "x-claude-code-session-id") ?? (metadata && sessionIn(metadata));
  const purpose = declaredPurpose(headers) ?? inferredPurpose(request, session !== undefined);
  return {
    thread: session,
    account: metadata && accountIn(metadata),
    agent: header(headers, "x-claude-code-agent-id"),
    run: header(headers, "x-claude-code-prompt-id"),
    purpose,
    job: purpose === "side" ? jobOf(request) : undefined,
    workingDirectory: findWorkingDirectory(body, request.items),
  };
}

/** Claude Code's `user_id` is JSON. Its older versions ended the id with `_session_<uuid>`. */
function sessionIn(metadata: Json): string | undefined {
  const user = metadata.get("user_id")?.string() ?? "";
  if (user.startsWith("{")) return asString(asFields(parseJson(user))?.session_id) || undefined;
  return /_session_([0-9a-f-]{36})$/.exec(user)?.[1];
}

function accountIn(metadata: Json): string | undefined {
  const user = metadata.get("user_id")?.string() ?? "";
  if (user.startsWith("{")) return asString(asFields(parseJson(user))?.account_uuid) || undefined;
  return /_account_([0-9a-f-]{36})_/.exec(user)?.[1];
}

/** Sent when `CLAUDE_CODE_GATEWAY_HINT_HEADERS` is set. */
function declaredPurpose(headers: Headers): Purpose | undefined {
  switch (header(headers, "x-claude-code-request-class")) {
    case "main":
    case "subagent":
    case "workflow":
      return "turn";
    case "compaction":
      return "compaction";
    case "auxiliary":
      return "side";
    default:
      return undefined;
  }
}

function inferredPurpose({ items, tools, settings }: ModelRequest, isClaudeCode: boolean): Purpose {
  // No tokens warms the cache, and Claude Code asks for one to probe its quota.
  if (settings.maxOutputTokens === 0 || (isClaudeCode && settings.maxOutputTokens === 1)) return "side";
  if (!isClaudeCode) return "turn";
  const unanswered = items.slice(items.findLastIndex(isFromModel) + 1);
  const purpose = unanswered.map(purposeOfPrompt).findLast((found) => found !== "turn");
  if (purpose !== undefined) return purpose;
  // Titles, classifiers and web searches come under the session's id too, but with none of its tools.
  return tools.some(isCallable) ? "turn" : "side";
}

/** No header tells Claude Code's WebSearch, or the classifier of its auto mode, from a request for a title. */
function jobOf({ system, tools }: ModelRequest): ThreadHints["job"] {
  if (tools.length > 0) return tools.every(({ kind }) => kind === "web_search") ? "search" : undefined;
  return system.some((text) => String(text).startsWith("You are a security monitor")) ? "safety" : undefined;
}

/** These prompts come with the thread's whole history and tools. They are matched from their start, so a quote is not. */
const PROMPTS: readonly [Purpose, RegExp][] = [
  ["compaction", /^(?:CRITICAL: Respond with TEXT ONLY[\s\S]{0,1000}?)?Your task is to create a detailed summary of /],
  ["side", /^\[SUGGESTION MODE:/],
  ["side", /^(?:<system-reminder>\s*)?This is a side question from the user\. /],
  ["side", /^The user stepped away and is coming back\. Recap /],
];

const purposeOfPrompt = memoize((item: Item): Purpose => {
  if (item.type !== "message" || item.role !== "user") return "turn";
  const text = textOf(item.parts);
  return PROMPTS.find(([, pattern]) => pattern.test(text))?.[0] ?? "turn";
});

/** Claude Code describes its environment in the system prompt, the first message or a system message. */
function findWorkingDirectory(body: Body, items: readonly Item[]): string | undefined {
  const system = body.get("system");
  const isDescription = (item: Item, at: number) => at === 0 || isInstruction(item);
  const directoryOf = (item: Item | undefined) => item?.wire?.entry && workingDirectoryIn(item.wire.entry.json);
  return (
    (system && workingDirectoryIn(system)) ||
    directoryOf(items.find((item, at) => isDescription(item, at) && directoryOf(item)))
  );
}

const WORKING_DIRECTORY = /(?:\\n| - )(?:Primary working|Working) directory: ((?:[^"\\]|\\[^n]){1,4096})/;

const workingDirectoryIn = memoize((json: RawJson): string => {
  const bytes = json.bytes.subarray(json.start, json.end);
  for (let at = bytes.indexOf("orking directory: "); at >= 0; at = bytes.indexOf("orking directory: ", at + 1)) {
    const encoded = WORKING_DIRECTORY.exec(bytes.toString("utf8", Math.max(0, at - 16), at + 4200))?.[1];
    if (encoded !== undefined) return asString(parseJson(`"${encoded}"`))?.trim() ?? "";
  }
  return "";
});
