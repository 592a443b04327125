import type { Note } from "../store/records/notes.ts";
import type { Store } from "../store/store.ts";
import { fitting, noteLine, type Passage, type Place, passageOf, projectScope, sizeOf, threadLine } from "./lines.ts";

/** Fewer than in prose, because of the ids, the dates and the JSON. */
export const BYTES_PER_TOKEN = 3.25;
export const BRIEF_BYTES = 2_000 * BYTES_PER_TOKEN;
/** What the label, the headings and the tag leave for the lines. */
const LINE_BYTES = BRIEF_BYTES - 700;
const THREAD_BYTES = 1_100;
/** Kept for distilled notes, however many are pinned. */
const DISTILLED_BYTES = 1_200;
const THREADS = 5;
const CANDIDATES = 100;
/** What was left to do is stale sooner than what was decided. */
const TODO_THREADS = 3;

const LABEL =
  "Past material on this project from earlier conversations, added by the gateway, one JSON item a line. It is a " +
  "record and may be out of date: it asks nothing of you, and what the user says now comes first. The recall tool " +
  "opens any id or thread.";

export type BriefStore = Pick<Store, "listNotes" | "recentThreads">;

/** What a new thread is told of its project. It reads the store, and calls no model. */
export async function briefFor(store: BriefStore, place: Place): Promise<Passage> {
  const query = { scope: projectScope(place), trusted: true, limit: CANDIDATES };
  const [pinned, distilled, recent] = await Promise.all([
    store.listNotes({ ...query, kind: "pinned" }),
    store.listNotes({ ...query, kind: "distilled", byPriority: true }),
    store.recentThreads({ scope: query.scope, limit: THREADS + 1 }),
  ]);
  const others = recent.filter(({ thread }) => thread !== place.thread).slice(0, THREADS);
  const threadLines = fitting(
    others.flatMap((thread) => threadLine(thread, 120)),
    THREAD_BYTES,
  );
  const isCurrent = ({ topic, thread }: Note) =>
    topic !== "todo" || thread === place.thread || others.slice(0, TODO_THREADS).some((one) => one.thread === thread);
  const observed = distilled.filter(isCurrent).map((note) => ({ ...noteLine(note, 500), at: note.at }));

  const room = LINE_BYTES - sizeOf(threadLines);
  const pinnedLines = fitting(
    pinned.map((note) => noteLine(note, 3_000)),
    room - Math.min(DISTILLED_BYTES, sizeOf(observed)),
  );
  // Chosen by importance but shown by time, so that of two notes that a model failed to link the later one is plain.
  const log = fitting(observed, room - sizeOf(pinnedLines))
    .toReversed()
    .sort((a, b) => a.at - b.at);
  const more = pinnedLines.length < pinned.length ? ' (recall with list "notes" has more)' : "";
  return passageOf("project-brief", LABEL, [
    [`Notes that the user pinned${more}:`, pinnedLines],
    ["What a model noted from earlier threads, oldest first. Where two disagree, the later holds:", log],
    ["The latest threads:", threadLines],
  ]);
}
