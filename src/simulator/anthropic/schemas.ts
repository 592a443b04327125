import { type Json, object, objects, string } from "../json.ts";
import { nodesOf } from "../schemas.ts";
import { refusal } from "./errors.ts";

const unsupported = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems", "oneOf"];

/** An output schema and a strict tool's are compiled into one grammar, which has limits. */
export function checkGrammar(body: Json): void {
  const strict = objects(body.tools).filter((tool) => tool.strict === true);
  for (const tool of strict) checkCompiled(tool.input_schema, `tools.${objects(body.tools).indexOf(tool)}.custom`);
  checkCompiled(object(object(body.output_config).format).schema, "output_config.format.schema");

  const counts = strict.map(({ input_schema }) => countIn(input_schema));
  const total = (key: "unions" | "optional") => counts.reduce((sum, count) => sum + count[key], 0);
  if (total("unions") > 16) {
    const count = `${total("unions")} parameters with type arrays or anyOf`;
    throw refusal(`Schemas contains too many parameters with union types (${count}).`);
  }
  if (total("optional") > 24) throw refusal(`Schemas contains too many optional parameters (${total("optional")}).`);
  // Recordings show these counts refused in one schema and taken across several. The true bound is no higher.
  if (counts.some(({ unions, optional }) => unions >= 16 || optional >= 24)) {
    throw refusal(
      "Schema is too complex for compilation. Try reducing the number of tools or simplifying tool schemas.",
    );
  }
}

function countIn(schema: unknown) {
  const parameters = nodesOf(schema).flatMap((node) =>
    Object.entries(object(node.properties)).map(([name, value]) => ({
      isUnion: Array.isArray(object(value).type) || "anyOf" in object(value),
      isOptional: !(Array.isArray(node.required) && node.required.includes(name)),
    })),
  );
  return {
    unions: parameters.filter(({ isUnion }) => isUnion).length,
    optional: parameters.filter(({ isOptional }) => isOptional).length,
  };
}

function checkCompiled(schema: unknown, where: string): void {
  for (const node of nodesOf(schema)) {
    const named = unsupported.filter((keyword) => keyword in node);
    if (named.length > 0)
      throw refusal(`${where}: For '${node.type}' type, properties ${named.join(", ")} are not supported`);
    if (node.type === "object" && node.additionalProperties !== false) {
      throw refusal(`${where}: For 'object' type, 'additionalProperties' must be explicitly set to false`);
    }
  }
  const definitions = object(object(schema).$defs ?? object(schema).definitions);
  const visit = (name: string, trail: string[]): void => {
    if (trail.includes(name)) {
      throw refusal(
        `${where}: Invalid schema: Circular reference detected in schema definitions: ${[...trail, name].join(" -> ")}.`,
      );
    }
    for (const { $ref } of nodesOf(definitions[name]))
      if ($ref) visit(string($ref).replace(/.*\//, ""), [...trail, name]);
  };
  for (const name of Object.keys(definitions)) visit(name, []);
}
