import { z } from "zod";
import type { Message, Observation, Stretch } from "../../store/operations/stretches.ts";
import { type Note, PRIORITIES, TOPICS } from "../../store/records/notes.ts";
import { phrasesOf } from "../../store/search/phrases.ts";
import { parseJson } from "../../wire/unknown.ts";
import { clip } from "../lines.ts";
import { redactSecrets } from "../redact.ts";
import { MOST_NOTES, overlapWith } from "./prompt.ts";

const TEXT_BYTES = 900;
const MOST_SOURCES = 4;
/** A note that cites no message is kept only if one message holds this share of its words. */
const UNCITED_OVERLAP = 0.5;
/** A model can cite any message. A note is the user's only if their cited words hold this share of its own. */
const USERS_OVERLAP = 0.25;

const ids = z.array(z.string()).catch([]);
const written = z.object({
  text: z.string().trim().min(1),
  sources: ids,
  replaces: ids,
  by: z.string().catch(""),
  topic: z.enum(TOPICS).catch("fact"),
  priority: z.enum(PRIORITIES).catch("medium"),
});
const answerSchema = z.object({ notes: z.array(written.nullable().catch(null)) });

/**
 * The notes in a model's answer, held to what the stretch bears out. Undefined if the answer is broken: it is not the JSON
 * that was asked for, or none of its notes has a source.
 */
export function observationsIn(answer: string, stretch: Stretch, earlier: readonly Note[]): Observation[] | undefined {
  // Models wrap JSON in fences and prose, and some think aloud first.
  const json = answer.replace(/^\s*<think>.*?<\/think>/s, "");
  const { data } = answerSchema.safeParse(parseJson(json.slice(json.indexOf("{"), json.lastIndexOf("}") + 1)));
  if (data === undefined) return undefined;
  const sourced = data.notes.flatMap((note) => (note && observationOf(note, stretch, earlier)) ?? []);
  if (sourced.length === 0 && data.notes.length > 0) return undefined;
  const seen = new Set(earlier.map(({ text }) => text));
  return sourced.filter(({ text }) => !seen.has(text) && seen.add(text)).slice(0, MOST_NOTES);
}

function observationOf(note: z.output<typeof written>, stretch: Stretch, earlier: readonly Note[]) {
  const cited = stretch.messages.filter(({ id }) => note.sources.includes(id));
  const sources = (cited.length > 0 ? cited : likeliestSource(note.text, stretch.messages)).slice(-MOST_SOURCES);
  const last = sources.at(-1);
  if (last === undefined) return undefined;
  const users = sources.filter(({ role }) => role === "user").map(({ text }) => text);
  const isClaimed = note.by === "user" || users.length === sources.length;
  const isUsers = isClaimed && overlapWith(users.join("\n"))(note.text) >= USERS_OVERLAP;
  // Only the user has wishes, and only the user's word overturns one.
  const mayReplace = ({ id, topic }: Note) => note.replaces.includes(id) && (isUsers || topic !== "wish");
  return {
    ...{ project: stretch.project, thread: stretch.thread, kind: "distilled", at: last.at },
    topic: note.topic === "wish" && !isUsers ? "fact" : note.topic,
    priority: note.priority,
    speaker: isUsers ? "user" : "assistant",
    text: clip(redactSecrets(note.text), TEXT_BYTES),
    sources: sources.map(({ id }) => id),
    replaces: earlier.filter(mayReplace).map(({ id }) => id),
  } as const satisfies Observation;
}

function likeliestSource(text: string, messages: readonly Message[]): Message[] {
  const scored = messages.map((message) => ({ message, score: overlapWith(message.text)(text) }));
  const [best] = scored.sort((a, b) => b.score - a.score);
  return best && best.score >= UNCITED_OVERLAP ? [best.message] : [];
}

/**
 * An agent may repeat what a file or a page told it. A note that shares a long phrase with a tool's result, which the
 * user did not say too, is put down to the tool: it enters no brief and supersedes nothing.
 */
export async function creditTools(
  notes: readonly Observation[],
  { messages }: Stretch,
  fromTools: (phrases: string[]) => Promise<string[]>,
): Promise<Observation[]> {
  const users = new Set(messages.flatMap(({ role, text }) => (role === "user" ? phrasesOf(text) : [])));
  const suspects = notes.flatMap(({ text }) => phrasesOf(text)).filter((phrase) => !users.has(phrase));
  const echoed = new Set(await fromTools(suspects));
  return notes.map((note) =>
    phrasesOf(note.text).some((phrase) => echoed.has(phrase)) ? { ...note, speaker: "tool", replaces: [] } : note,
  );
}
