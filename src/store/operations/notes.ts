import { type MemoryScope, memoryId } from "../records/memory.ts";
import { type NewNote, type Note, noteId, noteRow, type Proposal } from "../records/notes.ts";
import type { ThreadKey } from "../records/threads.ts";
import { read, type Sql, write } from "../sql.ts";
import { type Condition, whereAll } from "./lists.ts";
import { isNoStore } from "./memory-capture.ts";
import { inScope, placeholders, storable, storableScope } from "./memory-rows.ts";

type NoteRow = Omit<Note, "id" | "sources" | "supersededBy"> & {
  id: number;
  sources: string;
  superseded_by: number | null;
};

const COLUMNS = "id, project, thread, kind, topic, priority, speaker, at, text, sources, superseded_by";

function noteOf({ sources, superseded_by, ...row }: NoteRow): Note {
  const supersededBy = superseded_by === null ? null : noteId(superseded_by);
  return { ...row, id: noteId(row.id), sources: JSON.parse(sources), supersededBy };
}

function within(scope: MemoryScope): Condition {
  const { condition, values } = inScope(scope, "notes");
  return [condition, ...values];
}

export async function insertNote(sql: Sql, tenant: string, note: NewNote, stretch: number | null): Promise<Note> {
  const { project = null } = storableScope({ tenant, project: note.project ?? undefined });
  const values = [
    ...[tenant, project, note.thread && storable(note.thread), stretch, note.kind, note.topic, note.priority],
    ...[note.speaker, note.at, JSON.stringify(note.sources), storable(note.text)],
  ];
  const [row] = await sql.all<NoteRow>(
    `INSERT INTO notes (tenant, project, thread, stretch, kind, topic, priority, speaker, at, sources, text)
     VALUES (${placeholders(values)}) RETURNING ${COLUMNS}`,
    values,
  );
  return noteOf(row as NoteRow);
}

/** Adds a pinned or a proposed note, unless its project has the same one already. */
async function insertOnce(sql: Sql, tenant: string, note: NewNote): Promise<Note> {
  const { project, thread } = note;
  const { where, values } = whereAll([
    within(project === null ? { tenant, thread: thread ?? "" } : { tenant, project }),
    ["kind IN ('pinned', ?) AND text = ?", note.kind, storable(note.text)],
  ]);
  const [same] = await sql.all<NoteRow>(`SELECT ${COLUMNS} FROM notes ${where} LIMIT 1`, values);
  return same ? noteOf(same) : insertNote(sql, tenant, note, null);
}

export const pinNote = write((sql, input: { tenant: string; project: string; text: string; at: number }) => {
  const { tenant, ...note } = input;
  const fixed = { thread: null, kind: "pinned", topic: null, priority: "high", speaker: "user", sources: [] } as const;
  return insertOnce(sql, tenant, { ...note, ...fixed });
});

/** For a turn's commit, after its memories. A quote whose source is not stored has been forgotten, and is left out. */
export async function insertProposals(
  sql: Sql,
  { tenant, thread, project, at }: ThreadKey & { project: string | null; at: number },
  proposals: readonly Proposal[],
): Promise<void> {
  if (proposals.length === 0 || (await isNoStore(sql, { tenant, thread }))) return;
  const common = { project, thread, at, topic: null, priority: "high" } as const;
  for (const { text, quoted } of proposals) {
    if (quoted === undefined) {
      await insertOnce(sql, tenant, { ...common, text, kind: "proposed", speaker: "assistant", sources: [] });
      continue;
    }
    const [source] = await sql.all<{ id: number }>(
      "SELECT id FROM memories WHERE tenant = ? AND thread = ? AND text = ?",
      [tenant, thread, storable(quoted)],
    );
    if (source === undefined) continue;
    await insertOnce(sql, tenant, { ...common, text, kind: "pinned", speaker: "user", sources: [memoryId(source.id)] });
  }
}

/** Makes a proposed or a distilled note the user's own. */
export const confirmNote = write(async (sql, { tenant, id }: { tenant: string; id: string }) => {
  const [row] = await sql.all<NoteRow>(
    `UPDATE notes SET kind = 'pinned', priority = 'high', stretch = NULL, superseded_by = NULL
     WHERE tenant = ? AND id = ? RETURNING ${COLUMNS}`,
    [tenant, noteRow(id) ?? 0],
  );
  return row && noteOf(row);
});

export interface NoteQuery {
  readonly scope: MemoryScope;
  readonly kind?: Note["kind"] | undefined;
  /** Also those that a later note has replaced. */
  readonly superseded?: boolean | undefined;
  /** Leaves out what no model may take for settled: proposed notes, and the words of tools. */
  readonly trusted?: boolean;
  /** Otherwise only the newest come first. */
  readonly byPriority?: boolean;
  readonly limit: number;
  readonly offset?: number | undefined;
}

export const listNotes = read(async (sql, query: NoteQuery): Promise<Note[]> => {
  const { where, values } = whereAll([
    within(query.scope),
    ["kind = ?", query.kind],
    [query.superseded ? "TRUE" : "superseded_by IS NULL"],
    [query.trusted ? "kind = 'pinned' OR (kind = 'distilled' AND speaker <> 'tool')" : "TRUE"],
  ]);
  const rank = query.byPriority ? "CASE priority WHEN 'high' THEN 0 WHEN 'medium' THEN 1 ELSE 2 END," : "";
  const rows = await sql.all<NoteRow>(
    `SELECT ${COLUMNS} FROM notes ${where} ORDER BY ${rank} at DESC, id DESC LIMIT ? OFFSET ?`,
    [...values, query.limit, query.offset ?? 0],
  );
  return rows.map(noteOf);
});

/** Leaves out an id that is unknown or out of scope. */
export const fetchNotes = read(async (sql, { scope, ids }: { scope: MemoryScope; ids: readonly string[] }) => {
  const rows = ids.flatMap((id) => noteRow(id) ?? []);
  if (rows.length === 0) return [];
  const { where, values } = whereAll([within(scope), [`id IN (${placeholders(rows)})`, ...rows]]);
  return (await sql.all<NoteRow>(`SELECT ${COLUMNS} FROM notes ${where} ORDER BY id`, values)).map(noteOf);
});
