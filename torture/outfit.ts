import type { ClientProtocol } from "../test/support/agents.ts";
import { OPEN_PROJECT, RULES } from "./config.ts";
import { unknownField } from "./model.ts";
import type { Random } from "./random.ts";

/** So many conversations in a row send the same unknown field. The first are repaired, and the rest have the lesson. */
const CONVERSATIONS_PER_FIELD = 60;

/** As Claude Code asks for verdicts in auto mode. */
const SAFEGUARDS = [{ type: "dangerous_tool_use", classifier_context: { v: 1 } }];

/** What a conversation asks of the gateway, beyond answers. Its sub-agents have the same. */
export interface Outfit {
  readonly project: string;
  readonly webSearch: boolean;
  /** More members for each request's body. */
  readonly body: Record<string, unknown>;
}

/** For a conversation that begins on an earlier release, which knows no rules, repairs or lent jobs. */
export const PLAIN_OUTFIT: Outfit = { project: OPEN_PROJECT, webSearch: false, body: {} };

export function pickOutfit(random: Random, protocol: ClientProtocol, conversation: number): Outfit {
  const field = unknownField(Math.floor(conversation / CONVERSATIONS_PER_FIELD));
  return {
    project: random.chance(0.4) ? random.pick(Object.keys(RULES)) : OPEN_PROJECT,
    webSearch: random.chance(0.6),
    body: {
      ...(random.chance(0.6) && { [field]: true }),
      ...(protocol === "messages" && random.chance(0.6) && { safeguards: SAFEGUARDS }),
    },
  };
}
