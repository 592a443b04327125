import { z } from "zod";
import { redactSecrets } from "../memory/redact.ts";
import type { ThreadArchive } from "../store/records/archive.ts";
import { parseJson } from "../wire/unknown.ts";

/*
 * A thread as JSON Lines: a `thread` line that says how many lines belong to it, then those. Only text is redacted. An id
 * or a digest never is, however like a secret it looks, since a receipt is found by it.
 */

const FORMAT = 1;
const OPAQUE_FIELDS = new Set(["signature", "encrypted_content", "data", "encrypted_index", "id"]);

const name = z.string().regex(/^[^\0\p{Cs}]*$/u, "holds a character that cannot be stored");
const time = z.int().nonnegative();
const wire = z.object({
  protocol: z.enum(["responses", "messages", "chat", "gemini"]),
  json: z.string().refine((json) => parseJson(json) !== undefined, "is not JSON"),
});
const parts = z.array(z.object({ type: z.literal("text"), text: z.string() }));
const splicedItem = z.discriminatedUnion("type", [
  z.looseObject({ type: z.literal("message"), role: z.literal("user"), parts }),
  z.looseObject({
    type: z.literal("tool_call"),
    kind: z.literal("function"),
    callId: z.string(),
    name: z.string(),
    input: z.string(),
    wire: wire.optional(),
  }),
  z.looseObject({ type: z.literal("tool_result"), callId: z.string(), parts }),
]);
const anchor = z.object({ key: z.string(), side: z.enum(["before", "after"]), across: z.array(z.string()).optional() });
const state = z.object({
  item: z.looseObject({ type: z.enum(["reasoning", "search", "unknown"]), wire }).optional(),
  before: z.array(z.string()).optional(),
  pieces: z.array(time).optional(),
  ...Object.fromEntries(
    ["id", "callId", "phase", "signature", "summary"].map((field) => [field, z.string().optional()]),
  ),
});

const storedTools = z.array(
  z.object({
    name: z.string().min(1),
    description: z.string(),
    schema: z
      .string()
      .refine((json) => parseJson(json) !== undefined)
      .optional(),
  }),
);

const lineSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("thread"),
    format: z.int().min(FORMAT).max(FORMAT, `is not ${FORMAT}: the file is from a newer version`),
    lines: time,
    id: name.min(1),
    parent: name.nullable(),
    protocol: z.enum(["responses", "messages", "chat"]),
    project: name.nullable(),
    directory: name.nullable(),
    prompt: name.nullable(),
    runId: name.nullable(),
    recall: z.boolean(),
    tools: z
      .string()
      .refine((json) => storedTools.safeParse(parseJson(json)).success, "is not a list of tools")
      .nullish(),
    noStore: z.boolean(),
    target: name.nullable(),
    createdAt: time,
    updatedAt: time,
  }),
  z.object({
    type: z.literal("inbox"),
    id: name.min(1),
    text: z.string().regex(/\S/, "is empty"),
    digest: name,
    delivery: z.enum(["steer", "queue"]),
    runId: name.nullable(),
    state: z.enum(["pending", "adopted", "cancelled"]),
    splice: name.nullable(),
    createdAt: time,
    settledAt: time.nullable(),
  }),
  z.object({
    type: z.literal("splice"),
    id: name,
    kind: z.enum(["steering", "recall", "nudge", "brief", "hand_off"]),
    state: z.enum(["committed", "delivered", "confirmed"]),
    origin: name.nullable(),
    memoryIds: z.array(name),
    insertions: z.array(z.object({ anchor, items: z.array(splicedItem) })),
  }),
  z.object({
    type: z.literal("ledger"),
    key: name,
    issuer: z.object({
      provider: name,
      protocol: wire.shape.protocol,
      destination: name,
      model: z.string(),
      account: name,
      signer: z.literal("anthropic").optional(),
    }),
    state: state.nullable(),
  }),
  z.object({ type: z.literal("withheld"), scope: name, key: name, reason: z.enum(["withheld_before", "refused"]) }),
  z.object({ type: z.literal("compacted"), key: name, earlier: name.nullable(), transcript: z.string() }),
  z.object({
    type: z.literal("memory"),
    role: z.enum(["user", "assistant", "tool_call", "tool_result"]),
    relayed: z.boolean().optional(),
    text: z.string(),
    at: time,
  }),
]);

type Line = z.output<typeof lineSchema>;

function holdsSecret(json: string): boolean {
  let found = false;
  JSON.parse(json, (field, value) => {
    if (typeof value === "string" && !OPAQUE_FIELDS.has(field) && redactSecrets(value) !== value) found = true;
    return value;
  });
  return found;
}

/** An item's original bytes may be signed and cannot be redacted, so they are left out if they hold a secret. */
function redacted(json: string): unknown {
  return JSON.parse(json, (field, value) => {
    if (typeof value === "string")
      return ["text", "input", "summary", "query"].includes(field) ? redactSecrets(value) : value;
    if (field === "wire") return holdsSecret(value.json) ? undefined : value;
    return field === "item" && value.wire === undefined ? undefined : value;
  });
}

export function formatArchive(archive: ThreadArchive): string {
  const lines = [
    ...archive.inbox.map((entry) => ({ type: "inbox", ...entry, text: redactSecrets(entry.text) })),
    ...archive.splice.map(({ items, ...splice }) => ({ type: "splice", ...splice, insertions: redacted(items) })),
    ...archive.ledger.map(({ key, issuer, state }) => ({
      type: "ledger",
      key,
      issuer: JSON.parse(issuer),
      state: state && redacted(state),
    })),
    ...archive.withheld.map((row) => ({ type: "withheld", ...row })),
    ...archive.compacted.map((row) => ({ type: "compacted", ...row, transcript: redactSecrets(row.transcript) })),
    ...archive.memory.map((memory) => ({ type: "memory", ...memory })),
  ];
  const head = { type: "thread", format: FORMAT, lines: lines.length, ...archive.thread };
  return [head, ...lines].map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** Reads all of a file or none of it. An error names the line at fault. */
export function parseArchives(text: string): ThreadArchive[] {
  const archives: ThreadArchive[] = [];
  let open = { number: 0, missing: 0 };
  const checkWhole = () => {
    if (open.missing > 0) throw new Error(`Line ${open.number}: its thread lacks ${open.missing} of its lines.`);
  };
  text.split(/\r\n?|\n/).forEach((raw, index) => {
    // Trimming also removes a byte-order mark in the middle, where several exports were joined into one file.
    if (raw.trim() === "") return;
    const line = parseLine(raw.trim(), index + 1);
    const archive = archives.at(-1);
    if (line.type === "thread") {
      checkWhole();
      open = { number: index + 1, missing: line.lines };
      archives.push({ thread: line, inbox: [], splice: [], ledger: [], withheld: [], compacted: [], memory: [] });
    } else if (archive === undefined || open.missing-- === 0) {
      throw new Error(`Line ${index + 1}: it belongs to no thread line.`);
    } else {
      addLine(archive, line);
    }
  });
  checkWhole();
  return archives;
}

function parseLine(raw: string, number: number): Line {
  const value = parseJson(raw);
  if (value === undefined) throw new Error(`Line ${number}: it is not valid JSON.`);
  const { data, error } = lineSchema.safeParse(value);
  const [issue] = error?.issues ?? [];
  if (data === undefined) throw new Error(`Line ${number}: ${issue?.path.join(".") || "the line"}: ${issue?.message}.`);
  return data;
}

function addLine(archive: ThreadArchive, line: Exclude<Line, { type: "thread" }>): void {
  if (line.type === "inbox") archive.inbox.push(line);
  else if (line.type === "splice") archive.splice.push({ ...line, items: JSON.stringify(line.insertions) });
  else if (line.type === "withheld") archive.withheld.push(line);
  else if (line.type === "compacted") archive.compacted.push(line);
  else if (line.type === "memory") archive.memory.push({ ...line, text: redactSecrets(line.text) });
  else
    archive.ledger.push({
      key: line.key,
      issuer: JSON.stringify(line.issuer),
      state: line.state && JSON.stringify(line.state),
    });
}
