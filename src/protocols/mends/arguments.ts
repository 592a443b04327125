import type { ToolCall } from "../../conversation/items.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import type { RawJson } from "../../conversation/text.ts";
import { isCallable } from "../../conversation/tools.ts";
import { memoize } from "../../memo/memoize.ts";
import { Json } from "../../wire/json.ts";
import { type Writable, writeJson } from "../../wire/json-write.ts";
import { asFields, asList, type Fields, parseJson } from "../../wire/unknown.ts";
import { itemsWithTools } from "../declared-tools.ts";
import { resolveReference } from "./schemas.ts";

/*
 * Models write `5000.0` for an integer, a list inside a string, or `filePath` for `file_path`, and clients reject the
 * call. Arguments are mended only where the tool's schema allows one reading. All others keep their bytes.
 */

const MAX_DEPTH = 16;

const schemaOf = memoize((schema: RawJson): Fields => asFields(parseJson(String(schema))) ?? {});
/** `filePath`, `file_path` and `File-Path` are spelled alike. */
const spelling = (name: string) => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** The very call that it was given, if nothing needs mending or nothing is certain. */
export function withFittingArguments(call: ToolCall, { tools, items }: ModelRequest): ToolCall {
  if (call.kind !== "function") return call;
  const declared = [tools, ...itemsWithTools(items).map((item) => item.tools ?? [])].flat().filter(isCallable);
  const near = declared.filter((tool) => spelling(tool.name) === spelling(call.name));
  const named = near.filter((tool) => tool.name === call.name && (tool.namespace ?? "") === (call.namespace ?? ""));
  const tool = named[0] ?? (near.length === 1 && call.namespace === near[0]?.namespace ? near[0] : undefined);
  if (tool?.kind !== "function") return call;

  const given = parsed(String(call.input));
  const root = tool.schema === undefined ? {} : schemaOf(tool.schema);
  const fitting = given && (given.kind === "null" ? {} : fitValue(given, { ...root, type: "object" }, root, 0));
  if (fitting === given && tool.name === call.name) return call;
  const input = fitting === undefined ? call.input : String(writeJson(fitting));
  return { ...call, name: tool.name, input, wire: undefined };
}

function parsed(text: string): Json | undefined {
  return parseJson(text) === undefined ? undefined : Json.parse(text);
}

/** The forms that a schema allows, one for each type. Empty if it allows anything, or if we cannot tell. */
function formsOf(schema: Fields | undefined, root: Fields, depth: number): Fields[] {
  if (schema === undefined || depth > MAX_DEPTH) return [];
  if (schema.type !== undefined) {
    const types = [schema.type, schema.nullable === true ? "null" : []].flat();
    return types.map((type) => ({ ...schema, type }));
  }
  if (schema.$ref !== undefined) return formsOf(resolveReference(schema.$ref, root), root, depth + 4);
  const branches = asList(schema.anyOf ?? schema.oneOf).map((branch) => formsOf(asFields(branch), root, depth + 4));
  return branches.every((forms) => forms.length > 0) ? branches.flat() : [];
}

const takes = (form: Fields, { kind }: Json) => form.type === kind || (form.type === "integer" && kind === "number");

function fitValue(value: Json, schema: Fields | undefined, root: Fields, depth: number): Writable {
  const forms = formsOf(schema, root, depth);
  const [form, ...others] = forms.filter((one) => takes(one, value));
  if (forms.length === 0 || others.length > 0) return value;
  if (form === undefined) {
    const converted = convert(value, forms, root);
    return converted === undefined ? value : fitValue(converted, schema, root, depth + 1);
  }
  if (value.kind === "object") return fitObject(value, form, root, depth);
  if (value.kind === "array") {
    const elements = value.list();
    const fitted = elements.map((element) => fitValue(element, asFields(form.items), root, depth + 1));
    return fitted.every((element, at) => element === elements[at]) ? value : fitted;
  }
  if (value.kind === "number") {
    // Also for `number`: Codex declares its durations so, and then reads them as integers.
    const isWhole = form.type === "integer" ? /[.e]/i.test(String(value)) : /\.0+$/.test(String(value));
    return isWhole && Number.isSafeInteger(value.number()) ? value.number() : value;
  }
  const options = value.kind === "string" ? asList(form.enum) : [];
  const alike = options.filter((option) => String(option).toLowerCase() === value.string().toLowerCase());
  return alike.length === 1 && alike[0] !== value.string() ? String(alike[0]) : value;
}

/** The value as a type that the schema takes. */
function convert(value: Json, forms: readonly Fields[], root: Fields): Json | undefined {
  const text = value.kind === "string" ? value.string() : undefined;
  const isScalar = value.kind === "number" || value.kind === "boolean";
  const readings = [
    text === undefined ? undefined : parsed(text.replace(/^(True|False)$/, (word) => word.toLowerCase())),
    isScalar ? Json.parse(JSON.stringify(String(value))) : undefined,
  ];
  const reading = readings.find((one) => one && forms.some((form) => takes(form, one)));
  if (reading !== undefined) return reading;
  // `"a b"` and `"a,b"` might each be one element or two.
  if (value.kind === "null" || /[\s,[]/.test(text ?? "")) return undefined;
  const lists = forms.filter((form) => form.type === "array");
  const isElement = lists.some((list) => formsOf(asFields(list.items), root, 0).some((form) => takes(form, value)));
  return isElement && text !== "" ? Json.parse(`[${value}]`) : undefined;
}

function fitObject(object: Json, form: Fields, root: Fields, depth: number): Writable {
  const properties = new Map(Object.entries(asFields(form.properties) ?? {}));
  const given = object.members();
  const members = new Map<string, Writable>();
  for (const [written, value] of given) {
    const meant = properties.has(written) ? undefined : nameMeantBy(written, given, form);
    const name = meant === undefined || members.has(meant) ? written : meant;
    const schema = asFields(properties.get(name));
    const forms = formsOf(schema, root, depth);
    const isUnset = value.kind === "null" && forms.length > 0 && !forms.some((one) => takes(one, value));
    if (!isUnset || asList(form.required).includes(name)) members.set(name, fitValue(value, schema, root, depth + 1));
  }
  const isSame = members.size === given.size && [...given].every(([name, value]) => members.get(name) === value);
  return isSame ? object : Object.fromEntries(members);
}

function nameMeantBy(written: string, given: ReadonlyMap<string, Json>, form: Fields): string | undefined {
  if (form.additionalProperties || form.patternProperties) return undefined;
  const names = Object.keys(asFields(form.properties) ?? {});
  const absent = names.filter((name) => !given.has(name));
  const alike = absent.filter((name) => spelling(name) === spelling(written));
  if (alike.length > 0) return alike.length === 1 ? alike[0] : undefined;
  const missing = absent.filter((name) => asList(form.required).includes(name));
  if (names.length === 1 && given.size === 1) return missing[0];
  const strays = [...given.keys()].filter((name) => !names.includes(name));
  const [meant, ...others] = missing.filter((name) => resembles(name, written));
  const isAlone = meant !== undefined && strays.filter((stray) => resembles(meant, stray)).length === 1;
  return isAlone && others.length === 0 ? meant : undefined;
}

/** `path` for `file_path`, and `cmd` for `command`. */
function resembles(a: string, b: string): boolean {
  const [short = "", long = ""] = [spelling(a), spelling(b)].sort((x, y) => x.length - y.length);
  const abbreviates = short.length <= 4 && new RegExp(`^${[...short].join(".*")}$`).test(long.slice(0, 32));
  return short.length >= 3 && (long.endsWith(short) || long === `${short}s` || abbreviates);
}
