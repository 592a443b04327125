import type { RawJson, Text } from "../conversation/text.ts";
import { memoize } from "../memo/memoize.ts";
import { Json } from "../wire/json.ts";
import { JsonText, patchJson, type Writable } from "../wire/json-write.ts";
import { asFields, asList, type Fields } from "../wire/unknown.ts";

/**
 * A call's input, for a protocol that holds it as a JSON object. Input that is not one is wrapped instead of refused:
 * it is in the history for good, and the model should see what it got wrong.
 */
export function inputObject(input: Text): Writable {
  const text = String(input);
  if (text.trim() === "") return {};
  const json = parseObject(text);
  return json === undefined ? { invalid_json: text } : new JsonText(json.toString());
}

/** Undefined unless the text is one JSON object. */
export function parseObject(text: string): Json | undefined {
  try {
    return Json.parse(text).object();
  } catch {
    return undefined;
  }
}

const COMBINATORS = ["allOf", "anyOf", "oneOf"] as const;

/** A tool's schema, for a provider that wants a plain object at the root. A legal schema keeps its bytes. */
export function objectSchema(schema: RawJson | undefined): Writable {
  return schema === undefined ? { type: "object", properties: {} } : withObjectRoot(schema);
}

const withObjectRoot = memoize((schema: RawJson): Writable => {
  const json = Json.parse(schema);
  if (json.kind !== "object") return objectSchema(undefined);
  if (COMBINATORS.some((key) => json.get(key) !== undefined)) return mergeBranches(json);
  return json.get("type")?.value() === "object" ? schema : patchJson(json, { type: "object" });
});

/** The result admits all that the original does: each branch's properties, and only what every case requires. */
function mergeBranches(json: Json): RawJson {
  const root = json.value() as Fields;
  const variants = new Map<string, Set<string>>();
  const required = new Set(asList(root.required));
  const addProperties = (schema: Fields) => {
    for (const [name, property] of Object.entries(asFields(schema.properties) ?? {})) {
      variants.set(name, (variants.get(name) ?? new Set<string>()).add(JSON.stringify(property)));
    }
  };
  addProperties(root);
  for (const key of COMBINATORS) {
    const branches = asList(root[key]).map((branch) => resolve(asFields(branch) ?? {}, root));
    branches.forEach(addProperties);
    for (const name of branches.flatMap((branch) => asList(branch.required))) {
      if (key === "allOf" || branches.every((branch) => asList(branch.required).includes(name))) required.add(name);
    }
  }
  const properties = [...variants].map(([name, forms]): [string, Writable] => {
    const anyOf = [...forms].map((form) => Json.parse(form));
    return [name, anyOf.length > 1 ? { anyOf } : (anyOf[0] ?? {})];
  });
  return patchJson(json, {
    type: "object",
    properties: Object.fromEntries(properties),
    required: required.size > 0 ? [...required].map(String) : undefined,
    allOf: undefined,
    anyOf: undefined,
    oneOf: undefined,
  });
}

function resolve(branch: Fields, root: Fields): Fields {
  if (typeof branch.$ref !== "string" || !branch.$ref.startsWith("#/")) return branch;
  const steps = branch.$ref.slice(2).split("/");
  return steps.reduce((schema: Fields, step) => asFields(schema[step]) ?? {}, root);
}
