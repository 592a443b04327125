import type { ReplyParts, View } from "../src/simulator/index.ts";
import type { Call } from "./evidence.ts";
import { type Kind, type Mark, marksInBody, readMarks, writeMark } from "./marks.ts";

type Work = Pick<Call, "purpose" | "marks" | "subjects"> & { readonly reply: ReplyParts };

/** Each job, by how the gateway's instructions for it begin. */
const JOBS: Record<string, (view: View) => Work> = {
  "Describe this image": describe,
  "You search the web": search,
  "You check a coding agent": judge,
  "You keep a project's log": distil,
};

/** What the model makes of a job. Undefined if the request is none. */
export function workOn(view: View): Work | undefined {
  const body = JSON.stringify(view.body);
  return Object.entries(JOBS).find(([opening]) => body.includes(`"${opening}`))?.[1](view);
}

const retold = (marks: readonly Mark[], kind: Kind) => marks.map((mark) => writeMark({ ...mark, kind })).join(" ");

function describe({ body }: View): Work {
  const marks = marksInBody(JSON.stringify(body));
  return { purpose: "vision", marks, subjects: marks.map(writeMark), reply: { text: retold(marks, "sight") } };
}

function search({ userText }: View): Work {
  const marks = readMarks(userText);
  const reply = { search: "the query", text: retold(marks, "finding") };
  return { purpose: "search", marks, subjects: marks.map(writeMark), reply };
}

function judge({ userText }: View): Work {
  const { pending }: { pending: { call: number }[] } = JSON.parse(userText);
  const verdicts = pending.map(({ call }) => ({ call, verdict: "allow" }));
  const subjects = readMarks(JSON.stringify(pending)).map(writeMark);
  return { purpose: "safety", marks: readMarks(userText), subjects, reply: { text: JSON.stringify({ verdicts }) } };
}

function distil({ userText }: View): Work {
  const [earlier = "", messages = ""] = userText.split(/^Messages, from .*$/m);
  const subjects = messages.match(/(?<="id":")m\d+/g) ?? [];
  const marks = readMarks(messages);
  const note = { sources: subjects.slice(0, 1), by: "assistant", topic: "fact", priority: "medium", replaces: [] };
  const notes = marks.slice(0, 1).map((mark) => ({ ...note, text: `Learnt: ${retold([mark], "fact")}` }));
  // The pause leaves room for a kill or an outage between the call and the storing of its notes.
  const reply = { text: JSON.stringify({ notes }), items: [{ wait: 30 }] };
  return { purpose: "notes", marks: [...marks, ...readMarks(earlier)], subjects, reply };
}
