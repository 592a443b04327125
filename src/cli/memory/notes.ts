import { dateOf } from "../../memory/lines.ts";
import type { briefReport } from "../../memory/reports.ts";
import { type Memory, memoryRow } from "../../store/records/memory.ts";
import type { Note } from "../../store/records/notes.ts";
import { type Column, notify, oneLine, print, printJson, printListing } from "../output.ts";
import { queryOf, withTenantApi } from "../routing/with-api.ts";
import { projectNamed } from "./project.ts";

interface Options {
  tenant?: string;
  project?: string;
  json?: boolean;
}

const NO_BRIEFS = "New threads get no brief yet. `throughline memory on` turns briefs on.";
const MOST_LISTED = 1_000;
const TEXT_WIDTH = 100;

type Brief = Awaited<ReturnType<typeof briefReport>>;
type Query = Parameters<typeof queryOf>[0];

/** One call, to the connected gateway if there is one. */
function call<Reply>(method: string, path: string, query: Query, body?: unknown): Promise<Reply> {
  return withTenantApi((api) => api<Reply>(method, `/memory/${path}${queryOf(query)}`, body));
}

export async function addNote(text: string, { tenant, json, ...options }: Options): Promise<void> {
  const project = projectNamed(options.project);
  const note = await call<Note>("POST", "notes", { tenant }, { project, text });
  if (json) return printJson(note);
  print(`Pinned ${note.id} in ${note.project}.`);
  if (note.text !== text.trim()) notify(`It was stored without what looked like a secret: ${oneLine(note.text)}`);
  if (!(await call<Brief>("GET", "brief", { tenant, project })).enabled) print(NO_BRIEFS);
}

export async function listNotes({ tenant, project, all, json }: Options & { all?: boolean }): Promise<void> {
  const scope = { tenant, project: all && project === undefined ? undefined : projectNamed(project) };
  const { notes } = await call<{ notes: Note[] }>("GET", "notes", {
    ...scope,
    superseded: all ? 1 : 0,
    limit: MOST_LISTED,
  });
  const shorten = (text: string) => (text.length > TEXT_WIDTH ? `${text.slice(0, TEXT_WIDTH).toWellFormed()}…` : text);
  const columns: Column<Note>[] = [
    { title: "id", value: (note) => note.id },
    ...(scope.project === undefined ? [{ title: "project", value: (note: Note) => note.project }] : []),
    { title: "date", value: (note) => dateOf(note.at) },
    { title: "kind", value: kindOf },
    { title: "priority", value: (note) => note.priority },
    { title: "by", value: (note) => note.speaker },
    { title: "text", value: (note) => shorten(note.text) },
  ];
  const where = scope.project === undefined ? "" : ` in ${scope.project}; --all lists every project's`;
  printListing(notes, {
    columns,
    json,
    empty: `There are no notes${where}. \`throughline memory add TEXT\` pins one.`,
  });
  if (notes.length === MOST_LISTED) notify(`These are the newest ${MOST_LISTED} notes.`);
  if (!json && notes.some((note) => note.kind === "proposed")) {
    print("\nA proposed note enters briefs once you run `throughline memory confirm ID`.");
  }
}

function kindOf({ kind, topic, supersededBy }: Note): string {
  if (supersededBy !== null) return `superseded by ${supersededBy}`;
  return kind === "distilled" ? (topic ?? kind) : kind;
}

export async function show(id: string, { tenant, json }: Options): Promise<void> {
  const path = `${memoryRow(id) === undefined ? "notes" : "items"}/${segment(id)}`;
  const found = await call<Memory | (Note & { memories: Memory[] })>("GET", path, { tenant });
  if (json) return printJson(found);
  if ("role" in found) return print(describe(found));
  const facts = [kindOf(found), `${found.priority} priority`, `by ${found.speaker}`];
  print(
    [`${heading(found, facts)}\n${found.text}`, ...found.memories.map((one) => `From ${describe(one)}`)].join("\n\n"),
  );
}

function segment(id: string): string {
  if (/^[mn]\d+$/.test(id)) return id;
  throw new Error(`"${id}" is not an id, such as n7 for a note or m42 for a memory.`);
}

const describe = (memory: Memory) => `${heading(memory, [memory.role])}\n${memory.text}`;

function heading({ id, at, project, thread }: Note | Memory, facts: readonly string[]): string {
  return [id, ...facts, dateOf(at), project ?? "(no project)", thread ?? ""].map(oneLine).join("  ").trimEnd();
}

export async function confirmNote(id: string, { tenant }: Options): Promise<void> {
  const note = await call<Note>("POST", `notes/${segment(id)}/confirm`, { tenant });
  print(`Pinned ${note.id}: ${oneLine(note.text)}`);
}

export async function showBrief({ tenant, json, ...options }: Options): Promise<void> {
  const project = projectNamed(options.project);
  const brief = await call<Brief>("GET", "brief", { tenant, project });
  if (json) return printJson(brief);
  if (brief.text === "") notify(`Memory has nothing on ${project} yet, so a new thread there gets no brief.`);
  else print(brief.text);
  if (!brief.enabled) notify(NO_BRIEFS);
}
