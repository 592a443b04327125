import { readFileSync } from "node:fs";
import { z } from "zod";
import { textMessage } from "#dist/conversation/items.js";
import { memoriesOf } from "#dist/memory/capture.js";
import type { Project } from "./corpus.ts";

const samples = z.array(
  z.object({
    conversation: z.record(z.string(), z.unknown()),
    qa: z.array(z.object({ question: z.string(), category: z.number(), evidence: z.array(z.string()).default([]) })),
  }),
);
const session = z.array(
  z.object({ speaker: z.string(), dia_id: z.string(), text: z.string(), blip_caption: z.string().optional() }),
);

/** Reads LoCoMo (Maharana et al., ACL 2024): a project for each conversation, and a thread for each session. */
export function readLocomo(path: string): Project[] {
  return samples.parse(JSON.parse(readFileSync(path, "utf8"))).map(({ conversation, qa }, index) => {
    const texts = new Map<string, string>();
    const threads = Object.keys(conversation)
      .filter((key) => /^session_\d+$/.test(key))
      .map((key) =>
        session.parse(conversation[key]).flatMap(({ speaker, dia_id, text, blip_caption = "" }) => {
          const role = speaker === conversation.speaker_a ? "user" : "assistant";
          const said = `(${conversation[`${key}_date_time`]}) ${speaker}: ${text} ${blip_caption}`;
          const memories = memoriesOf(textMessage(role, said));
          texts.set(dia_id, memories[0]?.text ?? said);
          return memories;
        }),
      );
    const questions = qa
      .filter(({ category }) => category <= 4)
      .map(({ question, evidence }) => {
        const turns = new Set(evidence.join(" ").match(/D\d+:\d+/g));
        return { set: "LoCoMo", query: question, evidence: [...turns].flatMap((turn) => texts.get(turn) ?? []) };
      })
      .filter(({ evidence }) => evidence.length > 0);
    return { name: `conversation ${index + 1}`, threads, questions };
  });
}
