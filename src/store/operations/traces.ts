import type { MemoryScope } from "../records/memory.ts";
import type { ThreadKey } from "../records/threads.ts";
import { type Sql, scan, write } from "../sql.ts";
import { endCapture } from "./captures.ts";
import { likeEscaped, whereAll } from "./lists.ts";
import { storable } from "./memory-rows.ts";

/** Where else than in memory the store holds what was said, and the column that holds it. */
const PLACES = [
  ["title", "(SELECT tenant, id AS thread, prompt FROM threads)", "prompt"],
  ["steering", "inbox", "text"],
  ["added", "splices", "items"],
  ["compacted", "compacted", "transcript"],
  ["captures", "capture_parts", "text"],
  ["descriptions", "descriptions", "text"],
  ["reasoning", "ledger", "state"],
  ["responses", "response_items", "item"],
  ["responses", "response_segments", "items"],
  ["responses", "responses", "body"],
] as const;

export interface Trace {
  readonly thread: string;
  readonly place: (typeof PLACES)[number][0];
}

const FORGOTTEN = "[forgotten]";
/** These fields give an item its shape and its place, and hold nothing that anyone said. */
const STRUCTURAL = /^(type|role|kind|name|protocol|phase|status|key|side|across|seal|id|call_?id|.*signature)$/i;

/** The threads of a scope that hold a text outside memory, whatever its ASCII case. */
export const findTraces = scan(async (sql, { scope, containing }: { scope: MemoryScope; containing: string }) => {
  const inProject = "thread IN (SELECT id FROM threads WHERE tenant = ? AND COALESCE(project, '') = ?)";
  const { where, values } = whereAll([
    ["tenant = ?", scope.tenant],
    ["thread = ?", scope.thread && storable(scope.thread)],
    [inProject, scope.tenant, scope.project === null ? "" : scope.project && storable(scope.project)],
  ]);
  const traces = new Map<string, Trace>();
  for (const [place, table, column] of PLACES) {
    const match = holds(column, containing);
    const rows = await sql.all<{ thread: string }>(
      `SELECT DISTINCT thread FROM ${table} AS held ${where} AND ${match.condition} ORDER BY thread`,
      [...values, ...match.values],
    );
    for (const { thread } of rows) traces.set(`${place} ${thread}`, { thread, place });
  }
  return [...traces.values()];
});

/**
 * Takes a text out of what the gateway itself wrote for a thread. Reasoning stays, since its provider has signed it, and
 * so do stored responses, which are the client's own history.
 */
export const eraseTraces = write(async (sql, { tenant, thread, containing }: ThreadKey & { containing: string }) => {
  const title = holds("prompt", containing);
  // Emptied, not NULL, so that the thread's next turn leaves it so.
  await sql.run(
    `UPDATE threads SET revision = revision + 1, prompt = CASE WHEN ${title.condition} THEN '' ELSE prompt END
     WHERE tenant = ? AND id = ?`,
    [...title.values, tenant, thread],
  );
  await rewrite(sql, { tenant, thread }, containing, ["inbox", "id", "text"]);
  await rewrite(sql, { tenant, thread }, containing, ["splices", "id", "items"]);
  await rewrite(sql, { tenant, thread }, containing, ["compacted", "key", "transcript"]);
  await endCapture(sql, { tenant, thread });
});

async function rewrite(sql: Sql, { tenant, thread }: ThreadKey, text: string, [table, key, column]: string[]) {
  const where = "WHERE tenant = ? AND thread = ?";
  const match = holds(String(column), text);
  const rows = await sql.all<{ id: string; json: string }>(
    `SELECT ${key} AS id, ${column} AS json FROM ${table} ${where} AND ${match.condition}`,
    [tenant, thread, ...match.values],
  );
  const literal = (spelling: string) => spelling.replace(/[^\w\s]/g, (unit) => (unit < "\x7f" ? `\\${unit}` : unit));
  const pattern = new RegExp(spellingsOf(text).reverse().map(literal).join("|"), "gi");
  for (const { id, json } of rows) {
    const scrubbed = JSON.stringify(scrub(JSON.parse(json), pattern));
    await sql.run(`UPDATE ${table} SET ${column} = ? ${where} AND ${key} = ?`, [scrubbed, tenant, thread, id]);
  }
}

function scrub(value: unknown, pattern: RegExp, field = ""): unknown {
  if (STRUCTURAL.test(field)) return value;
  if (Array.isArray(value)) return value.map((element) => scrub(element, pattern));
  if (typeof value === "string") return scrubText(value, pattern, field);
  if (typeof value !== "object" || value === null || ("type" in value && value.type === "reasoning")) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, scrub(inner, pattern, key)]));
}

/** An item's bytes and a call's arguments are JSON inside a string, and have to stay JSON. */
function scrubText(text: string, pattern: RegExp, field: string): string {
  if (text.search(pattern) < 0) return text;
  try {
    if (["json", "input", "arguments"].includes(field)) return JSON.stringify(scrub(JSON.parse(text), pattern));
  } catch {
    // A model may write arguments that are not JSON.
  }
  return text.replace(pattern, FORGOTTEN);
}

function holds(column: string, text: string): { condition: string; values: string[] } {
  const values = spellingsOf(text).map((spelling) => `%${likeEscaped(spelling)}%`);
  return { condition: `(${values.map(() => `lower(${column}) LIKE lower(?) ESCAPE '!'`).join(" OR ")})`, values };
}

/** As it is, and as it stands in JSON up to three strings deep. Some clients also escape all that is not ASCII. */
function spellingsOf(text: string): string[] {
  const escaped = (spelling: string) => JSON.stringify(spelling).slice(1, -1);
  const ascii = escaped(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const nested = [escaped(text), ascii].flatMap((once) => [once, escaped(once), escaped(escaped(once))]);
  return [...new Set([storable(text), ...nested])];
}
