import { dateOf } from "../../memory/lines.ts";
import { noteWithSources, pin } from "../../memory/notes/pinned.ts";
import { briefReport } from "../../memory/reports.ts";
import type { Memory } from "../../store/records/memory.ts";
import type { Note } from "../../store/records/notes.ts";
import { type Column, notify, oneLine, print, printJson, printListing } from "../output.ts";
import { projectNamed } from "./project.ts";
import { withStore } from "./with-store.ts";

interface Options {
  tenant: string;
  project?: string;
  json?: boolean;
}

const NO_BRIEFS = "New threads get no brief yet. `throughline memory on` turns briefs on.";
const MOST_LISTED = 1_000;
const TEXT_WIDTH = 100;

export async function addNote(text: string, { tenant, project, json }: Options): Promise<void> {
  await withStore(async (store, config) => {
    const note = await pin(store, { tenant, project: projectNamed(project), text, at: Date.now() });
    if (json) return printJson(note);
    print(`Pinned ${note.id} in ${note.project}.`);
    if (note.text.includes("[redacted]")) notify(`What looked like a secret was left out: ${oneLine(note.text)}`);
    const { enabled, brief } = config.current().memory;
    if (!enabled || !brief) print(NO_BRIEFS);
  });
}

export async function listNotes({ tenant, project, all, json }: Options & { all?: boolean }): Promise<void> {
  const scope = { tenant, project: all && project === undefined ? undefined : projectNamed(project) };
  const notes = await withStore((store) => store.listNotes({ scope, superseded: all, limit: MOST_LISTED }));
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
  const found = await withStore(
    async (store) =>
      (await noteWithSources(store, tenant, id)) ?? (await store.fetchMemories({ scope: { tenant }, ids: [id] }))[0],
  );
  if (found === undefined) throw new Error(`There is no note or memory "${id}". Ids look like n7 and m42.`);
  if (json) return printJson(found);
  if ("role" in found) return print(describe(found));
  const facts = [kindOf(found), `${found.priority} priority`, `by ${found.speaker}`];
  print(
    [`${heading(found, facts)}\n${found.text}`, ...found.memories.map((one) => `From ${describe(one)}`)].join("\n\n"),
  );
}

const describe = (memory: Memory) => `${heading(memory, [memory.role])}\n${memory.text}`;

function heading({ id, at, project, thread }: Note | Memory, facts: readonly string[]): string {
  return [id, ...facts, dateOf(at), project ?? "(no project)", thread ?? ""].map(oneLine).join("  ").trimEnd();
}

export async function confirmNote(id: string, { tenant }: Options): Promise<void> {
  const note = await withStore((store) => store.confirmNote({ tenant, id }));
  if (note === undefined) throw new Error(`There is no note "${id}". \`throughline memory list\` shows them.`);
  print(`Pinned ${note.id}: ${oneLine(note.text)}`);
}

export async function showBrief({ tenant, json, ...options }: Options): Promise<void> {
  const project = projectNamed(options.project);
  const brief = await withStore((store, config) => briefReport(store, config.current().memory, { tenant, project }));
  if (json) return printJson(brief);
  if (brief.text === "") notify(`Memory has nothing on ${project} yet, so a new thread there gets no brief.`);
  else print(brief.text);
  if (!brief.enabled) notify(NO_BRIEFS);
}
