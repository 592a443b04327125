import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { memoriesOf } from "#dist/memory/capture.js";
import type { Project, Question } from "./corpus.ts";

const PACKAGES = ["commander", "undici", "ws"];
const DOC_COMMENT = /\/\*\*([\s\S]*?)\*\//;
const DEFINITION = /^\s*(?:(?:async|static|function|class|get|set)\s+)*(\w+)\s*(?:\(.*\)|extends .*)?\s*\{/;

/**
 * An agent reads the source of three installed packages: a thread for each file, and a tool result for the code under
 * each doc comment. The comments are left out, and serve as the questions.
 */
export function generateCodeProjects(): Project[] {
  return PACKAGES.map((name) => {
    const root = join("node_modules", name, "lib");
    const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".js"));
    const reads = files.sort().map((file) => readingOf(`lib/${file}`, readFileSync(join(root, file), "utf8")));
    return { name, threads: reads.map((read) => read.memories), questions: reads.flatMap((read) => read.questions) };
  });
}

function readingOf(path: string, source: string) {
  const input = JSON.stringify({ file_path: path });
  const memories = memoriesOf({ type: "tool_call", kind: "function", callId: "call", name: "Read", input });
  const questions: Question[] = [{ set: "code, by path", query: path, evidence: memories.map(({ text }) => text) }];
  const sections = ["", ...source.split(DOC_COMMENT)];
  for (let index = 0; index < sections.length; index += 2) {
    const [comment = "", code = ""] = sections.slice(index);
    const pieces = memoriesOf({ type: "tool_result", callId: "call", parts: [{ type: "text", text: code }] });
    memories.push(...pieces);
    const identifier = DEFINITION.exec(code)?.[1];
    if (!identifier || !pieces[0]) continue;
    const evidence = [pieces[0].text];
    const [sentence = ""] = comment
      .replace(/\s*\n\s*\*/g, "")
      .trim()
      .split(/\.\s|@/);
    if (/[a-z][A-Z]/.test(identifier)) questions.push({ set: "code, by identifier", query: identifier, evidence });
    if (sentence.split(" ").length >= 4) questions.push({ set: "code, by description", query: sentence, evidence });
  }
  return { memories, questions };
}
