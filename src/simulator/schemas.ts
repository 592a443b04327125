import { isObject, type Json, object } from "./json.ts";

/** A JSON Schema and every schema inside it. */
export function nodesOf(schema: unknown): Json[] {
  if (!isObject(schema)) return [];
  const named = [schema.properties, schema.$defs, schema.definitions].flatMap((map) => Object.values(object(map)));
  const inner = [schema.items, schema.anyOf, schema.oneOf, schema.allOf, named].flat();
  return [schema, ...inner.flatMap(nodesOf)];
}

/** OpenAI's complaint about a function's parameters, which it makes even without `strict`. */
export function openaiSchemaFault(schema: unknown): string | undefined {
  if (object(schema).type === "object" && !object(schema).properties) return "object schema missing properties";
  return nodesOf(schema).some((node) => node.type === "array" && !node.items)
    ? "array schema missing items"
    : undefined;
}
