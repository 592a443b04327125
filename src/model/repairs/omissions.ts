import type { Mend } from "../../protocols/mends/mend.ts";
import { stepsOf } from "../../protocols/mends/paths.ts";
import { effortIn } from "../../protocols/mends/settings.ts";
import { asFields, asList } from "../../wire/unknown.ts";
import { type Mention, NOT_TAKEN, type Refusal, type Repair } from "./refusal.ts";

/* Finds the optional member of a request that a refusal names. */

const words = (text: string) => new Set(text.split(/\s+/));

/** The request itself. A refusal names these to say where the fault is. */
const FRAME = words("model messages input contents system instructions systemInstruction tools generationConfig");

/** What a message or a tool is made of, as opposed to what decorates it. */
const SUBSTANCE = words(`role type content text parts source data url image_url file file_id file_data file_url
  media_type mimeType inlineData fileData fileUri input_audio tool_calls function custom arguments args input output
  response call_id tool_call_id tool_use_id functionCall functionResponse functionDeclarations googleSearch tools
  description parameters input_schema parametersJsonSchema format namespace thinking summary signature
  thoughtSignature encrypted_content action is_error tool_name`);

/** Their keys are the user's own, and no part of any protocol. */
const FREE_FORM = words(`metadata client_metadata labels logit_bias safeguards input args arguments response parameters
  input_schema parametersJsonSchema schema responseJsonSchema prediction variables`);

/** Without one of these the answer would be another, cost more, be kept, or come from somewhere else. */
const GUARDED = words(`store stream n modalities audio functions function_call conversation prompt previous_response_id
  thread mcp_servers container web_search_options plugins provider providers models route only order ignore fallbacks
  allow_fallbacks filters require_approval external_web_access background tool_choice toolConfig service_tier refusal`);
const GUARDED_FORMS =
  /retention|retain|zdr|data.?(collection|polic)|residen|region|geo\b|^location|privacy|no.?log|training|safety.?settings|moderation|guardrail|budget|spend|n_predict|num_predict|^max.*(tokens|price|cost|calls|uses|results)|^(allowed|blocked|excluded)_/i;

/** Values that say no more than leaving the member out would. */
const HARMLESS = new Set([
  ...['tool_choice "auto"', 'tool_choice {"type":"auto"}', "n 1", "refusal null", "background false"],
  ...['service_tier "auto"', 'service_tier "default"', 'service_tier "priority"'],
]);

/** What every protocol allows for these. A value outside that is the client's own mistake. */
const RANGES: Readonly<Record<string, readonly [number, number]>> = {
  temperature: [0, 2],
  top_p: [0, 1],
  topP: [0, 1],
  top_k: [-1, Number.POSITIVE_INFINITY],
  presence_penalty: [-2, 2],
  frequency_penalty: [-2, 2],
  top_logprobs: [0, 20],
};

const MAX_DEPTH = 7;
const COMMON_WORD = /^(user|text|stop|include|reasoning|thinking|metadata|options)$|\./;
const WRONG_TYPE =
  /(must|should) be (an? )?(valid )?(number|string|integer|boolean|object|array|list)|invalid.type|type.error/;
const OUT_OF_RANGE = /range|between|less than|greater than|at most|maximum|too (long|many)|<=/;

interface Named extends Mention {
  readonly path: string;
  readonly name: string;
  readonly value: unknown;
  /** How many of the members around it the refusal names too. */
  readonly context: number;
}

const isGuardedName = (name: string) => GUARDED.has(name) || GUARDED_FORMS.test(name);

export function omissions(refusal: Refusal): Repair[] {
  const named = namedMembers(refusal).sort(byLikelihood);
  const [first] = named;
  if (first === undefined || isMistake(first, refusal)) return [];
  // A word in passing, or a failure that may be the server's own, needs words that lay the blame on the member.
  const isName = first.isMarked || !COMMON_WORD.test(first.path);
  if ((!isName || refusal.failure.kind !== "invalid_request") && !refusal.says(NOT_TAKEN)) return [];

  const { path, name, value } = first;
  const json = JSON.stringify(value);
  if (HARMLESS.has(`${name} ${json}`)) return [{ mends: [{ type: "omit", path, value: json }], holdsFor: "model" }];
  // Only the likeliest counts: any other that a refusal names may be one that it recommends.
  if (isGuarded(first)) return [];
  if (path.includes("[]")) {
    const places = named.filter((other) => other.name === name && other.path.includes("[]") && !isGuarded(other));
    const mends = places.map((place): Mend => ({ type: "omit", path: place.path }));
    return [{ mends, holdsFor: "model" }];
  }
  const scalars = Object.values(asFields(value) ?? { value }).filter((one) => typeof one === "string");
  const isAboutValue = refusal.says(OUT_OF_RANGE) || scalars.some((one) => one.length < 32 && refusal.mention(one));
  // A lesson is shown and stored, so it holds a value only if that is a setting, and not something of the user's.
  const isSetting = /^[\w.{}":,-]{1,80}$/.test(json) && !/user|identifier|key|metadata|stop/i.test(path);
  const mend: Mend = { type: "omit", path, value: isAboutValue && isSetting ? json : undefined };
  const isOwnSchema = refusal.says(/invalid schema|schema (is|was) (not valid|invalid)/);
  return [
    {
      mends: [mend],
      holdsFor: isOwnSchema || (isAboutValue && !isSetting && !refusal.says(NOT_TAKEN)) ? "thread" : "model",
    },
  ];
}

/** Whether a repair could have asked for this. A thread may have been imported from anywhere. */
export function mayOmit(path: string, value: string | undefined): boolean {
  const steps = stepsOf(path);
  const name = steps.at(-1) ?? "[]";
  if (name === "[]" || !isOptional(path, name)) return false;
  return HARMLESS.has(`${name} ${value}`) || !steps.some(isGuardedName);
}

function isOptional(path: string, name: string): boolean {
  if (!path.includes("[]")) return !FRAME.has(path) && (name !== "type" || name === path) && name !== "schema";
  // A Chat message may go without its name, and an item of Responses or a call of Gemini's without its id.
  if (name === "name") return path === "messages[].name";
  return name === "id" ? !path.startsWith("messages") : !SUBSTANCE.has(name);
}

function isGuarded({ path, name, value }: Named): boolean {
  // A thinking budget comes out of the output limit, which stays.
  const inner = /^(thinking|reasoning|thinkingConfig)$/.test(name)
    ? []
    : keysIn(value, FREE_FORM.has(name) ? MAX_DEPTH : 0);
  return !mayOmit(path, undefined) || inner.some(isGuardedName);
}

function keysIn(value: unknown, depth: number): string[] {
  const members = depth < MAX_DEPTH ? Object.entries(asFields(value) ?? {}) : [];
  return members.flatMap(([key, inner]) => [key, ...(FREE_FORM.has(key) ? [] : keysIn(inner, depth + 1))]);
}

function isMistake({ path, name, value }: Named, refusal: Refusal): boolean {
  const range = Object.hasOwn(RANGES, name) ? RANGES[name] : undefined;
  if (range !== undefined) return typeof value !== "number" || value < range[0] || value > range[1];
  // What we translated is never the client's mistake.
  if (refusal.request.wire === undefined) return false;
  if (refusal.layout.efforts.includes(path) && effortIn(value) === undefined) return true;
  return refusal.says(WRONG_TYPE) || refusal.says(/invalid schema|is required|missing required|field required/);
}

const byLikelihood = (a: Named, b: Named) =>
  Number(b.isMarked) - Number(a.isMarked) || b.context - a.context || a.at - b.at || a.path.length - b.path.length;

function namedMembers(refusal: Refusal): Named[] {
  const named: Named[] = [];
  const seen = new Set<string>();
  const visit = (value: unknown, within: string, depth: number): void => {
    if (depth > MAX_DEPTH) return;
    for (const element of asList(value)) visit(element, `${within}[]`, depth + 1);
    for (const [name, inner] of Object.entries(asFields(value) ?? {})) {
      if (!/^[a-z$_][\w$-]{0,63}$/i.test(name)) continue;
      const path = within === "" ? name : `${within}.${name}`;
      const mention = seen.has(path) || !isOptional(path, name) ? undefined : refusal.mention(name);
      seen.add(path);
      if (mention !== undefined) {
        const context = stepsOf(within).filter((step) => step !== "[]" && refusal.mention(step)).length;
        named.push({ ...mention, path, name, value: inner, context });
      }
      if (!FREE_FORM.has(name) || path === refusal.layout.history) visit(inner, path, depth + 1);
    }
  };
  visit(refusal.body, "", 0);
  return named.flatMap((member) => wholeFormat(member, refusal));
}

/** A part of an output format cannot go by itself. */
function wholeFormat(member: Named, { layout }: Refusal): Named[] {
  const formats = layout.outputSchemas.map((path) => path.replace(/(\.json_schema)?\.schema$/, ""));
  const path = formats.find((format) => member.path.startsWith(`${format}.`) && member.name !== "strict");
  return path === undefined ? [member] : [{ ...member, path, value: {} }];
}
