import { z } from "zod";
import { EFFORTS } from "../../conversation/request.ts";
import { memoize } from "../../memo/memoize.ts";
import { parseJson } from "../../wire/unknown.ts";

const name = z.string().max(200);
const tokens = z.int().positive();

const SCHEMA_RULES = {
  root: "give each schema a plain object at its root",
  inline: "inline references",
  lone_references: "inline references that have other keywords beside them",
  fill: "fill in missing properties and items",
  types: "give every value one type",
  close: "forbid additional properties",
  describe: "move into the description",
};

const ROLE_RULES = {
  no_developer: "send developer messages as system messages",
  one_system: "send one system message, first",
  no_system: "send instructions as the user's text",
  alternate: "make the user and the assistant take turns",
  bridge_results: "put an assistant message between a tool's result and the user's text",
  calls_last: "put a step's calls after its text",
  user_last: "end the history with the user",
  system_in_history: "send the system prompt as the first developer message",
};

const EMPTY_RULES = {
  texts: "fill empty texts",
  results: "fill empty tool results",
  content: "give every message a content, and no empty list of calls",
};

const keysOf = <Key extends string>(rules: Record<Key, string>) => z.enum(Object.keys(rules) as Key[]);

const kind = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  // With `translated`, a request that a client wrote in the target's own protocol is left alone.
  z.object({ type: z.literal(type), ...shape, translated: z.literal(true).optional() });

const mendSchema = z.discriminatedUnion("type", [
  // A path reads `tools[].function.strict`. With a `value`, given as JSON, other values stay.
  kind("omit", { path: name, value: name.optional() }),
  kind("beta", { beta: name }),
  kind("efforts", { efforts: z.array(z.enum(EFFORTS)).min(1) }),
  kind("limit", { tokens }),
  kind("limit_field", { field: z.enum(["max_tokens", "max_completion_tokens"]) }),
  // `input` is the provider's own count for one request. Without it the gateway estimates.
  kind("window", { tokens, input: tokens.optional() }),
  kind("forced_tool", { by: z.enum(["thinking", "enable_thinking", "instruction"]) }),
  kind("schema", {
    of: z.enum(["tools", "output"]),
    rule: keysOf(SCHEMA_RULES),
    keywords: z.array(name).optional(),
    // Values of those keywords that the provider does take.
    except: z.array(z.union([name, z.number()])).optional(),
  }),
  kind("roles", { rule: keysOf(ROLE_RULES) }),
  // Ids are of letters and digits. Without `exact`, any that is short enough and holds only `[\w-]` stays.
  kind("ids", { length: z.int().min(6).max(64), exact: z.literal(true).optional() }),
  kind("media", {}),
  kind("images", {}),
  kind("arguments", {}),
  kind("empty", { rule: keysOf(EMPTY_RULES) }),
  kind("missing_reasoning", {}),
  kind("verbatim", {}),
]);

/**
 * One change to a request, as data. A row of the quirk table, a repair after a refusal and a lesson all hold this, and
 * `mended` applies it. Mends are stored, so one that has been released must go on writing the same bytes.
 */
export type Mend = z.infer<typeof mendSchema>;
export type MendOf<Type extends Mend["type"]> = Extract<Mend, { type: Type }>;

/** The same text for the same mend, in whatever order its members were written. */
export const mendKey = memoize((mend: Mend): string => JSON.stringify(mend, Object.keys(mend).sort()));

/** Undefined for a mend that only a later release knows. */
export const parseMend = (key: string): Mend | undefined => mendSchema.safeParse(parseJson(key)).data;

/** Whether it changes tools, instructions or history: what a provider caches, and Claude binds its thinking to. */
export function rewritesPrefix(mend: Mend): boolean {
  switch (mend.type) {
    case "omit":
      return mend.path.includes("[]");
    case "schema":
      return mend.of === "tools";
    case "beta":
    case "efforts":
    case "limit":
    case "limit_field":
    case "window":
    case "forced_tool":
      return false;
    default:
      return true;
  }
}

/** For people, as in "leave out temperature". It names fields and never quotes content. */
export function describeMend(mend: Mend): string {
  switch (mend.type) {
    case "omit":
      return `leave out ${mend.path}${mend.value === undefined ? "" : ` when it is ${mend.value}`}`;
    case "beta":
      return `leave out the beta ${mend.beta}`;
    case "efforts":
      return `take the nearest effort of ${mend.efforts.join(", ")}`;
    case "limit":
      return `ask for at most ${mend.tokens} output tokens`;
    case "limit_field":
      return `send the output limit as ${mend.field}`;
    case "window":
      return `lower the output limit to fit a window of ${mend.tokens} tokens`;
    case "forced_tool":
      return mend.by === "instruction" ? "ask for a forced tool in words" : "turn thinking off for a forced tool";
    case "schema": {
      const where = mend.of === "tools" ? "tool schemas" : "the output schema";
      return `in ${where}, ${SCHEMA_RULES[mend.rule]}${mend.keywords ? `: ${mend.keywords.join(", ")}` : ""}`;
    }
    case "roles":
      return ROLE_RULES[mend.rule];
    case "ids":
      return `rename call ids to ${mend.exact ? "" : "at most "}${mend.length} letters and digits`;
    case "media":
      return "label media by their bytes";
    case "images":
      return "send images in place of notices";
    case "arguments":
      return "wrap past arguments that are not JSON";
    case "empty":
      return EMPTY_RULES[mend.rule];
    case "missing_reasoning":
      return "send a blank where reasoning is missing";
    case "verbatim":
      return "send the client's items without OpenAI's rules for them";
  }
}
