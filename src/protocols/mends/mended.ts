import { LRUCache } from "lru-cache";
import type { Item } from "../../conversation/items.ts";
import { EFFORTS, type ModelRequest } from "../../conversation/request.ts";
import { betweenSteps } from "../../memo/between-steps.ts";
import { joined } from "../../memo/lists.ts";
import { memoize } from "../../memo/memoize.ts";
import { sectionPass } from "../../memo/sections.ts";
import type { Writable, WritableObject } from "../../wire/json-write.ts";
import type { EncodedRequest, UpstreamCodec } from "../codec.ts";
import { itemsWithTools } from "../declared-tools.ts";
import { jsonInstruction } from "../instruction-text.ts";
import { elementsOf, membersOf, plain } from "../members.ts";
import { type ItemsEdit, itemsEditOf } from "./items.ts";
import type { Layout } from "./layout.ts";
import { type Mend, mendKey } from "./mend.ts";
import { type BodyEdit, type Edit, editAt, stepsOf } from "./paths.ts";
import { mendRoles } from "./roles.ts";
import { simplifySchema } from "./schemas.ts";
import { toNearestEffort, withForcedTool, withinWindow, withLimit, withLimitField } from "./settings.ts";

/** A beta's fields are refused without it, so the two go together. */
const BETA_FIELDS: readonly [RegExp, string][] = [
  [/^dangerous-tool-use-/, "safeguards"],
  [/^context-management-/, "context_management"],
  [/^fast-mode-/, "speed"],
];

/** The order in which mends apply, whatever order they were found in. */
const ORDER = ["root", "inline", "lone_references", "fill", "describe", "types", "close"];

const LOWERED = "parameter:output_limit";

interface Step {
  /** What the turn's record calls it, if the step changes anything. */
  readonly loss?: string;
  edit(body: WritableObject, request: ModelRequest): WritableObject;
}

const codecsOf = memoize((_: UpstreamCodec) => new LRUCache<string, UpstreamCodec>({ max: 32 }));
const mendedSections = sectionPass(
  betweenSteps,
  (section: readonly Item[], { edits }: { edits: readonly ItemsEdit[] }) =>
    edits.reduce((items, edit) => edit(items), section),
);

/** A codec that makes these changes to each request. The same mends give the same codec, and with it all its memos. */
export function mended(codec: UpstreamCodec, mends: readonly Mend[]): UpstreamCodec {
  if (mends.length === 0) return codec;
  const key = mends.map(mendKey).sort().join();
  const known = codecsOf(codec).get(key) ?? create(codec, mends);
  codecsOf(codec).set(key, known);
  return known;
}

function create(codec: UpstreamCodec, given: readonly Mend[]): UpstreamCodec {
  const rank = (mend: Mend) => (mend.type === "schema" ? ORDER.indexOf(mend.rule) : -1);
  const mends = withOneEffortList(given).toSorted((a, b) => rank(a) - rank(b) || (mendKey(a) < mendKey(b) ? -1 : 1));
  const translated = new Mender(mends, codec.layout);
  const own = new Mender(
    mends.filter((mend) => !mend.translated),
    codec.layout,
  );
  const around = (encode: UpstreamCodec["encode"]): UpstreamCodec["encode"] => {
    return (request, headers) => {
      const mender = request.wire?.protocol === codec.protocol ? own : translated;
      return mender.after(encode(mender.before(request), headers), request);
    };
  };
  const { capabilities, counter } = codec;
  return {
    ...codec,
    capabilities: {
      ...capabilities,
      images: capabilities.images || mends.some((mend) => mend.type === "images"),
      prefill: capabilities.prefill && !mends.some((mend) => mend.type === "roles" && mend.rule === "user_last"),
      takesUnknownReasoning: mends.some((mend) => mend.type === "verbatim"),
    },
    encode: around(codec.encode),
    counter: counter && { ...counter, encode: around(counter.encode) },
  };
}

/** Applied in turn, one list could lead back to an effort that another lacks. */
function withOneEffortList(mends: readonly Mend[]): readonly Mend[] {
  const lists = mends.filter((mend) => mend.type === "efforts");
  if (lists.length < 2) return mends;
  const shared = EFFORTS.filter((effort) => lists.every(({ efforts }) => efforts.includes(effort)));
  const efforts = shared.length > 0 ? shared : (lists.at(-1)?.efforts ?? []);
  return [...mends.filter((mend) => mend.type !== "efforts"), { type: "efforts", efforts }];
}

/** Some mends are made to the items, and the rest to the body, where a client's own members can be reached too. */
class Mender {
  readonly #layout: Layout;
  readonly #itemEdits: readonly ItemsEdit[];
  readonly #steps: readonly Step[];
  readonly #verbatim: boolean;
  readonly #losesBeta: ((beta: string) => boolean) | undefined;

  constructor(mends: readonly Mend[], layout: Layout) {
    this.#layout = layout;
    this.#itemEdits = mends.flatMap((mend) => itemsEditOf(mend) ?? []);
    this.#verbatim = mends.some((mend) => mend.type === "verbatim");
    this.#steps = [...mends.flatMap((mend) => stepsFor(mend, layout)), ...roleSteps(mends, layout)];
    const betas = mends.flatMap((mend) => (mend.type === "beta" ? mend.beta : []));
    const orphans = BETA_FIELDS.filter(([, field]) =>
      mends.some((mend) => mend.type === "omit" && mend.path === field),
    );
    if (betas.length + orphans.length === 0) return;
    this.#losesBeta = (beta) => betas.includes(beta) || orphans.some(([pattern]) => pattern.test(beta));
  }

  before(request: ModelRequest): ModelRequest {
    const edits = this.#itemEdits;
    const marked = this.#verbatim ? { ...request, verbatim: true } : request;
    if (edits.length === 0) return marked;
    return { ...marked, items: joined(mendedSections(request.items, { edits })) };
  }

  after(encoded: EncodedRequest, request: ModelRequest): EncodedRequest {
    let { body, headers } = encoded;
    const losses = [...encoded.losses];
    for (const { edit, loss } of this.#steps) {
      const edited = edit(body, request);
      // The member that holds a format holds other settings too, and may go from a request that asks for none.
      const isMoot = loss === "parameter:format" && request.settings.format === undefined;
      if (edited !== body && loss !== undefined) losses.push(isMoot ? "parameter:output_settings" : loss);
      body = edited;
    }
    const { format } = request.settings;
    if (format && losses.includes("parameter:format") && !encoded.losses.includes("parameter:format")) {
      body = this.#layout.instruct(body, jsonInstruction(format));
    }
    const betas = this.#losesBeta && headers?.["anthropic-beta"]?.split(/\s*,\s*/);
    if (betas?.some((beta) => this.#losesBeta?.(beta))) {
      // Empty, and not absent, so that it still replaces the client's header.
      headers = { ...headers, "anthropic-beta": betas.filter((beta) => !this.#losesBeta?.(beta)).join(",") };
      losses.push(...betas.filter(this.#losesBeta ?? Boolean).map((beta) => `beta:${beta}`));
    }
    return { ...encoded, body, headers, losses };
  }
}

function stepsFor(mend: Mend, layout: Layout): Step[] {
  switch (mend.type) {
    case "omit": {
      const stays = (value: Writable) => mend.value !== undefined && JSON.stringify(plain(value)) !== mend.value;
      return [
        { edit: editAt(mend.path, (value) => (stays(value) ? value : undefined)), loss: lossOf(mend.path, layout) },
      ];
    }
    case "beta":
      return BETA_FIELDS.flatMap(([beta, path]) =>
        beta.test(mend.beta) ? stepsFor({ type: "omit", path }, layout) : [],
      );
    case "efforts":
      return layout.efforts.map((path) => ({ edit: editAt(path, toNearestEffort(mend)), loss: "parameter:effort" }));
    case "limit":
      return [{ edit: (body) => withLimit(body, mend.tokens, layout), loss: LOWERED }];
    case "limit_field":
      return [{ edit: (body) => withLimitField(body, mend) }];
    case "window":
      return [{ edit: (body, request) => withinWindow(body, mend, request, layout), loss: LOWERED }];
    case "forced_tool": {
      const loss = mend.by === "instruction" ? "parameter:tool_choice" : "parameter:reasoning";
      return [{ edit: (body, request) => withForcedTool(body, mend, request, layout), loss }];
    }
    case "schema": {
      const loss = mend.rule === "describe" ? `schema:${mend.of}` : undefined;
      const paths = mend.of === "tools" ? layout.toolSchemas : layout.outputSchemas;
      return paths.map((path) => ({ edit: schemaEdit(path, simplifySchema(mend), layout), loss }));
    }
    case "empty":
      return mend.rule === "content" ? [{ edit: editAt(`${layout.history}[]`, withContent) }] : [];
    case "missing_reasoning":
      return [{ edit: editAt(`${layout.history}[]`, withReasoning), loss: "reasoning:missing" }];
    default:
      return [];
  }
}

/** The gateway makes up for a stop sequence and for an output format, and knows them by these names. */
function lossOf(path: string, layout: Layout): string {
  if (path === layout.stop) return "parameter:stop";
  if (layout.outputSchemas.some((schema) => `${schema}.`.startsWith(`${path}.`))) return "parameter:format";
  return `parameter:${stepsOf(path).at(-1)}`;
}

/** Few histories declare tools, and the rest are not searched for them. */
function schemaEdit(path: string, edit: Edit, layout: Layout): Step["edit"] {
  const editBody: BodyEdit = editAt(path, edit);
  if (!path.startsWith(`${layout.history}[]`)) return editBody;
  return (body, { items }) => (itemsWithTools(items).length > 0 ? editBody(body) : body);
}

function roleSteps(mends: readonly Mend[], layout: Layout): Step[] {
  const rules = new Set(mends.flatMap((mend) => (mend.type === "roles" ? mend.rule : [])));
  const steps: Step[] = rules.delete("system_in_history") ? [{ edit: withSystemInHistory }] : [];
  rules.delete("calls_last");
  rules.delete("user_last");
  if (rules.size === 0 || layout.textPart === undefined) return steps;
  const edit = (body: WritableObject) => {
    return { ...body, [layout.history]: mendRoles(elementsOf(body[layout.history]) ?? [], rules, layout) };
  };
  return [...steps, { edit }];
}

function withSystemInHistory({ instructions: text, ...body }: WritableObject): WritableObject {
  if (text === undefined) return body;
  const prompt = { type: "message", role: "developer", content: [{ type: "input_text", text }] };
  return { ...body, input: [prompt, ...(elementsOf(body.input) ?? [])] };
}

const isAbsent = (value: Writable | undefined) => value === undefined || String(value) === "null";

function withContent(entry: Writable): Writable {
  const members = membersOf(entry) ?? {};
  const lacksContent = members.role !== undefined && isAbsent(members.content);
  const lacksCalls = members.tool_calls !== undefined && !elementsOf(members.tool_calls)?.length;
  if (!lacksContent && !lacksCalls) return entry;
  return { ...members, ...(lacksContent && { content: "" }), ...(lacksCalls && { tool_calls: undefined }) };
}

/** A space, since Kimi takes an empty string for none. */
function withReasoning(entry: Writable): Writable {
  const members = membersOf(entry) ?? {};
  const isMissing = isAbsent(members.reasoning_content) || /^("")?$/.test(String(members.reasoning_content));
  return plain(members.role) === "assistant" && isMissing ? { ...members, reasoning_content: " " } : entry;
}
