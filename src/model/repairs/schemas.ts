import type { MendOf } from "../../protocols/mends/mend.ts";
import { type Refusal, type Repair, repairOf } from "./refusal.ts";

type Rule = MendOf<"schema">["rule"];

const ABOUT_SCHEMA =
  /schema|\$ref|\$defs|function.?declarations|parameters[.'"`:[\]]|(function|tool) parameters|keyword/;
const ABOUT_OUTPUT =
  /response.?format|output.?(config|format|schema)|text\.format|response.?(json.?)?schema|structured output/;

/** A server that refuses one keyword of a line refuses the rest, and would name them one refusal at a time. */
const KEYWORDS = `minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
  minLength maxLength
  minItems maxItems uniqueItems contains minContains maxContains
  minProperties maxProperties propertyNames patternProperties
  if then else not dependentRequired dependentSchemas dependencies unevaluatedProperties
  $schema $id $comment
  examples example
  readOnly writeOnly deprecated
  contentEncoding contentMediaType
  pattern\n format\n default\n const\n enum\n title\n nullable\n prefixItems\n additionalProperties\n oneOf\n anyOf\n allOf`
  .split("\n")
  .map((line) => line.trim().split(" "));

const RULES: readonly [Rule, RegExp][] = [
  ["root", /top.level|root|(input_schema|parameters)\.type|must be (a json schema )?of .{0,8}type/],
  ["lone_references", /\$ref.{0,80}(parent|sibling|alongside|cannot have)/],
  ["inline", /\$ref|\$defs|definitions|reference/],
  ["close", /additional.?properties.{0,60}false/],
  [
    "fill",
    /(missing|without|must (have|define|include|specify)|needs?|lacks?).{0,30}(items|properties)|(items|properties|required).{0,30}(missing|required|not of type)/,
  ],
  [
    "types",
    /type.{0,40}(not defined|should be defined|missing|single|must be a string|not repeating)|(must have|missing) an? .?type|not repeating/,
  ],
];

/** Changes to the schema that a refusal is about, as far as it says what is wrong. */
export function schemaFaults(refusal: Refusal): Repair[] {
  const of = refusal.says(ABOUT_OUTPUT) ? "output" : "tools";
  const keywords = KEYWORDS.filter((line) => line.some((keyword) => isNamed(keyword, refusal))).flat();
  const isAboutTools = refusal.says(/\b(tools?|functions?)\b/);
  if (!refusal.says(ABOUT_SCHEMA) && !((isAboutTools || of === "output") && keywords.length > 0)) return [];
  // The grammar that enforces a schema has limits. Another thread's schemas may be within them.
  const isOverLimit = of === "tools" && refusal.says(/too (complex|many)|circular|recursi|\bstrict|grammar/);
  const strict = refusal.layout.toolSchemas[0]?.replace(/\w+$/, "strict") ?? "";
  const rules = RULES.filter(([, pattern]) => refusal.says(pattern));
  return [
    ...(isOverLimit ? [repairOf({ type: "omit", path: strict }, "thread")] : []),
    ...rules.map(([rule]) => repairOf({ type: "schema", of, rule })),
    ...(keywords.length > 0 ? [repairOf({ type: "schema", of, rule: "describe", keywords })] : []),
  ];
}

/** For a refusal that says only that a tool's schema is wrong. None of these takes anything from it. */
export function schemaGuesses(refusal: Refusal): Repair[] {
  if (!refusal.says(ABOUT_SCHEMA) || refusal.says(ABOUT_OUTPUT)) return [];
  return (["fill", "inline"] as const).map((rule) => repairOf({ type: "schema", of: "tools", rule }));
}

/** `not`, `format` and `default` are words too, so such a keyword must be written as a name. */
function isNamed(keyword: string, refusal: Refusal): boolean {
  const mention = refusal.mention(keyword);
  // What follows these words is what the server does take.
  const advice = refusal.words.search(/\bonly ['"`]|(supported|allowed|valid) \w+( are|:)|\buse ['"`]/);
  if (mention === undefined || (advice >= 0 && mention.at > advice)) return false;
  if (keyword === "format" && refusal.says(/(config|text)\.format|(output|response).format/))
    return refusal.says(/['"`]format['"`]|valid format/);
  const before = `(keywords?|propert(y|ies)|fields?|valid|unknown|unsupported) ${keyword}\\b`;
  return mention.isMarked || refusal.says(new RegExp(`${before}|\\b${keyword} (keyword|(is|are) (not |un)supported)`));
}
