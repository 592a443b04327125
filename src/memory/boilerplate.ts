/** Blocks that clients write into a user's message or a tool's result. They recur in every thread. */
const TAGS = [
  // Claude Code
  "system-reminder",
  "local-command-caveat",
  "local-command-stdout",
  "local-command-stderr",
  "ide_opened_file",
  "ide_selection",
  "command-name",
  "command-message",
  "available-deferred-tools",
  // Codex
  "environment_context",
  "user_instructions",
  "turn_aborted",
  "skill",
  "recommended_plugins",
];

const OPENING = new RegExp(`^[ \\t]{0,16}<(${TAGS.join("|")})>`, "gm");
const CODEX_PROJECT_INSTRUCTIONS = /^# AGENTS\.md instructions\b[^\n]*\n+<INSTRUCTIONS>/;

/** A tag counts only if it opens a line and is closed: otherwise someone is writing about it. */
export function splitBoilerplate(text: string): { text: string; blocks: string[] } {
  if (CODEX_PROJECT_INSTRUCTIONS.test(text)) return { text: "", blocks: [] };
  const blocks: string[] = [];
  const unclosed = new Set<string>();
  let kept = "";
  let from = 0;
  for (const { 1: tag = "", index } of text.matchAll(OPENING)) {
    if (index < from || unclosed.has(tag)) continue;
    const closing = `</${tag}>`;
    const end = text.indexOf(closing, index);
    if (end === -1) unclosed.add(tag);
    else {
      kept += text.slice(from, index);
      from = end + closing.length;
      blocks.push(text.slice(index, from).trimStart());
    }
  }
  return { text: kept + text.slice(from), blocks };
}

export const withoutBoilerplate = (text: string): string => splitBoilerplate(text).text;
