import { z } from "zod";
import { RawJson } from "../conversation/text.ts";
import { faultOf, proposalOf } from "../memory/notes/pinned.ts";
import { parseJson } from "../wire/unknown.ts";
import type { GatewayTool, Scope, ToolOutcome } from "./tool.ts";

const MOST_IN_A_TURN = 8;

const PINNED = "Pinned, in the user's own words. New conversations on this project will open with it:";
const PROPOSED =
  "These are not the user's exact words, so the note is only proposed. Tell the user that it takes effect once they " +
  "confirm it: `throughline memory list` shows it.";

const refusal = (text: string): ToolOutcome => ({ text, isError: true });

/** Lets a model pin what the user asked it to remember. */
export const remember: GatewayTool = {
  definition: {
    kind: "function",
    name: "remember",
    description:
      "Keep a note for later conversations on this project, in any agent. Use it only when the user asks you to " +
      "remember something. Quote the user's own message word for word: any other text waits for their confirmation.",
    strict: false,
    schema: RawJson.of(
      JSON.stringify({
        type: "object",
        properties: { text: { type: "string", description: "The user's sentence or sentences, exactly." } },
        required: ["text"],
      }),
    ),
  },
  isOffered: ({ memory }) => memory.enabled && memory.brief,
  start(scope) {
    let calls = 0;
    return {
      run: async (call) =>
        ++calls > MOST_IN_A_TURN ? refusal("That is enough notes for one turn.") : keep(String(call.input), scope),
    };
  },
};

function keep(json: string, { config, thread, request, isSubAgent }: Scope): ToolOutcome {
  const { data } = z.object({ text: z.string() }).safeParse(parseJson(json));
  if (data === undefined) return refusal("Give the note as `text`.");
  const fault = faultOf(data.text);
  if (fault !== undefined) return refusal(fault);
  if (!config.memory.enabled || thread.noStore) return refusal("Nothing from this conversation may be remembered.");
  // What a sub-agent takes for its user is another model.
  const proposal = proposalOf(data.text, isSubAgent ? [] : request.items);
  return { proposal, text: proposal.quoted === undefined ? PROPOSED : `${PINNED}\n${proposal.text}` };
}
