import { LRUCache } from "lru-cache";
import { RawJson } from "../../conversation/text.ts";
import { writeJson } from "../../wire/json-write.ts";
import { asFields, asList, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import { objectSchema } from "../json-objects.ts";
import { type MendOf, mendKey } from "./mend.ts";
import type { Edit } from "./paths.ts";

type SchemaMend = MendOf<"schema">;

const MAPS = ["properties", "patternProperties", "$defs", "definitions"];
const BRANCHES = ["anyOf", "oneOf", "allOf"];
const SUBSCHEMAS = [...BRANCHES, "items", "prefixItems", "additionalProperties", "not", "if", "then", "else"];
/** These say nothing about a value, so nothing is described in their place. */
const ANNOTATIONS = /^(\$schema|\$id|\$comment|title|x-.*)$/;
const MAX_DEPTH = 64;
/** References that each name another twice would double a schema at every level. */
const MAX_INLINED = 500;

/** Every thread of an agent brings the same tools. `false` stands for a schema that needs no change. */
const simplified = new LRUCache<string, RawJson | false>({
  maxSize: 8 * 1024 * 1024,
  sizeCalculation: (schema, key) => key.length + (schema ? schema.size : 0),
});

/** A schema that the rule has no quarrel with keeps its bytes. */
export function simplifySchema(mend: SchemaMend): Edit {
  const prefix = mendKey(mend);
  return (value) => {
    const text = String(value instanceof RawJson ? value : writeJson(value));
    let result = simplified.get(prefix + text);
    if (result === undefined) {
      const schema = asFields(parseJson(text));
      const json = JSON.stringify(schema && applyRule(schema, mend));
      result = json !== JSON.stringify(schema) && RawJson.lasting(json);
      simplified.set(prefix + text, result);
    }
    return result || value;
  };
}

function applyRule(root: Fields, mend: SchemaMend): unknown {
  switch (mend.rule) {
    case "root":
      return asOneObject(root);
    case "inline": {
      const { $defs, definitions, ...rest } = root;
      return inline(rest, root, () => true);
    }
    case "lone_references":
      return inline(root, root, (node) => Object.keys(node).some((key) => key !== "$ref" && key !== "description"));
    case "fill": {
      const isBare = ["type", "$ref", ...BRANCHES].every((key) => root[key] === undefined);
      return everywhere(isBare ? { type: "object", ...root } : root, fill);
    }
    case "types":
      return everywhere(root, (node) => (node === root ? node : withOneType(node)));
    case "close":
      return everywhere(root, (node) => (isOfType(node, "object") ? { ...node, additionalProperties: false } : node));
    case "describe":
      return everywhere(root, (node) => describe(node, mend));
  }
}

/** Maps the schemas directly inside a schema. A property that is named like a keyword is not one, nor is a default. */
function mapInner(node: Fields, map: (inner: Fields) => Fields): Fields {
  const one = (value: unknown): unknown => (asFields(value) ? map(value as Fields) : value);
  const mapped = Object.entries(node).map(([key, value]) => {
    if (SUBSCHEMAS.includes(key)) return [key, Array.isArray(value) ? value.map(one) : one(value)];
    const named = MAPS.includes(key) ? asFields(value) : undefined;
    return [key, named ? Object.fromEntries(Object.entries(named).map(([name, inner]) => [name, one(inner)])) : value];
  });
  return Object.fromEntries(mapped);
}

function everywhere(node: Fields, change: (node: Fields) => Fields, depth = 0): Fields {
  return depth > MAX_DEPTH ? node : mapInner(change(node), (inner) => everywhere(inner, change, depth + 1));
}

/** What a reference inside the schema points at. Undefined for one that points outside it. */
export function resolveReference(reference: unknown, root: Fields): Fields | undefined {
  if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
  const steps = reference.split("/").slice(1);
  const follow = (at: unknown, step: string) => (at as Fields)?.[step.replaceAll("~1", "/").replaceAll("~0", "~")];
  return asFields(steps.reduce(follow, root));
}

/** A root of another type, or one that points outside the schema, is the client's mistake and stays. */
function asOneObject(root: Fields): unknown {
  const { $ref, ...rest } = root;
  const whole = { ...resolveReference($ref, rest), ...rest };
  const isOutside = $ref !== undefined && resolveReference($ref, rest) === undefined;
  if (isOutside || (whole.type !== undefined && !isOfType(whole, "object"))) return root;
  const branches = BRANCHES.flatMap((key) => asList(whole[key]));
  if (branches.length > 0 && branches.every((branch) => asFields(branch)?.additionalProperties === false)) {
    whole.additionalProperties = false;
  }
  return parseJson(String(writeJson(objectSchema(RawJson.of(JSON.stringify(whole))))));
}

/** Where a schema refers to itself, the inner copy keeps only its type. */
function inline(start: Fields, root: Fields, wanted: (node: Fields) => boolean): Fields {
  let left = MAX_INLINED;
  const visit = (node: Fields, open: readonly unknown[], depth: number): Fields => {
    if (node.$ref === undefined || !wanted(node)) {
      return depth > MAX_DEPTH ? node : mapInner(node, (inner) => visit(inner, open, depth + 1));
    }
    const { $ref, ...beside } = node;
    const { $defs, definitions, ...target } = resolveReference($ref, root) ?? {};
    if (open.includes($ref) || left-- <= 0) return { type: target.type ?? "object", description: node.description };
    return visit({ ...target, ...beside }, [...open, $ref], depth);
  };
  return visit(start, [], 0);
}

function isOfType({ type, properties }: Fields, name: string): boolean {
  return type === name || asList(type).includes(name) || (name === "object" && !type && properties !== undefined);
}

function fill(node: Fields): Fields {
  if (isOfType(node, "array") && !node.items) return { ...node, items: {} };
  if (!isOfType(node, "object") || node.$ref !== undefined) return node;
  return {
    ...node,
    properties: node.properties ?? {},
    required: Array.isArray(node.required) ? node.required : undefined,
  };
}

function withOneType(node: Fields): Fields {
  const { type, ...rest } = node;
  if (Array.isArray(node.anyOf)) {
    const typed = (branch: unknown) => (asFields(branch)?.$ref ? branch : { type, ...asFields(branch) });
    return type === undefined
      ? node
      : { ...rest, anyOf: node.anyOf.map((branch) => (asFields(branch)?.type ? branch : typed(branch))) };
  }
  if (Array.isArray(type)) {
    const types = type.filter((one) => one !== "null");
    const single = { ...node, type: types[0] ?? "string" };
    return types.length > 1 ? noted(single, [`type: ${JSON.stringify(type)}`]) : single;
  }
  if (type !== undefined || ["$ref", ...BRANCHES].some((key) => node[key] !== undefined)) return node;
  const sample = typeof (node.const ?? asList(node.enum)[0]);
  const scalar = sample === "number" || sample === "boolean" ? sample : "string";
  return { ...rest, type: node.properties ? "object" : node.items ? "array" : scalar };
}

/** The model still reads what the provider will not enforce. */
function describe(start: Fields, { keywords = [], except = [] }: SchemaMend): Fields {
  let node = start;
  const notes: string[] = [];
  for (const keyword of keywords) {
    const { [keyword]: value, ...rest } = node;
    if (value === undefined || except.some((taken) => taken === value)) continue;
    if (keyword === "oneOf" && rest.anyOf === undefined && !keywords.includes("anyOf"))
      node = { ...rest, anyOf: value };
    else if (keyword === "const" && !keywords.includes("enum")) node = { ...rest, enum: [value] };
    else {
      const branches = BRANCHES.includes(keyword) ? asList(value).map(asFields) : [];
      node = { ...branches.find((branch) => branch?.type !== "null"), ...rest };
      const saysNothing = ANNOTATIONS.test(keyword) || (keyword === "additionalProperties" && !asFields(value));
      if (!saysNothing) notes.push(`${keyword}: ${JSON.stringify(value)}`);
    }
  }
  return notes.length > 0 ? noted(node, notes) : node;
}

function noted(node: Fields, notes: readonly string[]): Fields {
  return { ...node, description: `${asString(node.description) ?? ""} (${notes.join(", ")})`.trimStart() };
}
