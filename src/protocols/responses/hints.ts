import { type Item, isFromModel, textOf } from "../../conversation/items.ts";
import type { ThreadHints } from "../../conversation/request.ts";
import { memoize } from "../../memo/memoize.ts";
import type { Body } from "../../wire/body.ts";
import { type Headers, header } from "../../wire/headers.ts";
import type { Json } from "../../wire/json.ts";
import { asFields, asString, type Fields, parseJson } from "../../wire/unknown.ts";

const TURN_METADATA = "x-codex-turn-metadata";
const SESSION_HEADERS = ["session-id", "session_id", "x-session-id", "x-opencode-session-id"];
/** As Codex, and as opencode and pi, tell the model where it is. */
const WORKING_DIRECTORY =
  /<environment_context>[\s\S]{0,400}?<cwd>([^<]+)<\/cwd>|^ *(?:Current w|W)orking directory: (.+)$/m;
const TITLE_PROMPT = /^You are a title generator/;

/**
 * The body's `client_metadata` counts before the headers, which on a WebSocket are as old as the connection.
 * `prompt_cache_key` names no thread: applications share one key among many conversations.
 */
export function readHints(body: Body, headers: Headers, items: readonly Item[]): ThreadHints {
  const member = body.get("client_metadata");
  const metadata = member === undefined ? turnMetadata(header(headers, TURN_METADATA)) : clientMetadata(member);
  return hintsIn(metadata, headers, items);
}

/** For Codex's searches and images, which name their thread and its model in one header alone. */
export function readRelayHints(headers: Headers): { hints: ThreadHints; model?: string } {
  const metadata = turnMetadata(header(headers, TURN_METADATA));
  return { hints: hintsIn(metadata, headers, []), model: asString(metadata.model) || undefined };
}

function hintsIn(metadata: Fields, headers: Headers, items: readonly Item[]): ThreadHints {
  const field = (key: string) => asString(metadata[key]) || undefined;
  const session = field("session_id") ?? SESSION_HEADERS.map((name) => header(headers, name)).find(Boolean);
  const own = field("thread_id") ?? header(headers, "thread-id") ?? session;
  const parent = field("parent_thread_id") ?? header(headers, "x-codex-parent-thread-id");
  const role = field("x-openai-subagent") ?? header(headers, "x-openai-subagent");
  const root = session === own ? parent : (session ?? parent);
  const isAgent = (parent !== undefined || role !== undefined) && root !== undefined && root !== own;
  const opening = readOpening(items);
  // Codex asks for a title in an ordinary turn, of a thread made for that.
  const isTitle = opening.title || field("thread_source") === "thread_title";
  return {
    thread: isAgent ? root : own,
    agent: isAgent ? own : undefined,
    run: field("turn_id"),
    purpose: isTitle ? "side" : purposeOf(field("request_kind"), role, isAgent),
    workingDirectory: Object.keys(asFields(metadata.workspaces) ?? {})[0] ?? opening.directory,
  };
}

function purposeOf(kind: string | undefined, role: string | undefined, isAgent: boolean): ThreadHints["purpose"] {
  if (kind === "compaction" || role === "compact") return "compaction";
  // A helper that borrows its parent's id, such as a reviewer of commands, must not pass for the parent.
  if (role !== undefined && !isAgent) return "side";
  return kind === undefined || kind === "turn" ? "turn" : "side";
}

function turnMetadata(text: string | undefined): Fields {
  return (text === undefined ? undefined : asFields(parseJson(text))) ?? {};
}

const clientMetadata = memoize((member: Json): Fields => {
  const fields = asFields(member.value()) ?? {};
  return { ...turnMetadata(asString(fields[TURN_METADATA])), ...fields };
});

interface Opening {
  readonly directory?: string;
  readonly title?: boolean;
}

/** Only what precedes the model's first output is the client's own account of itself. */
function readOpening(items: readonly Item[]): Opening {
  for (const item of items) {
    if (isFromModel(item)) break;
    const opening = openingIn(item);
    if (opening.directory !== undefined || opening.title) return opening;
  }
  return {};
}

const openingIn = memoize((item: Item): Opening => {
  if (item.type !== "message") return {};
  const text = textOf(item.parts);
  const [, tagged, stated] = WORKING_DIRECTORY.exec(text) ?? [];
  if (item.role === "user") return { directory: tagged };
  return { directory: tagged ?? stated?.trim(), title: TITLE_PROMPT.test(text) };
});
