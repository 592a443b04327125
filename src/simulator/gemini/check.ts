import { isObject, type Json, object, objects, present, string } from "../json.ts";
import type { Rules } from "../rules.ts";
import { refusal, unknownName } from "./errors.ts";

const words = (text: string) => text.trim().split(/\s+/);

const dataFields = words("text inlineData fileData functionCall functionResponse executableCode codeExecutionResult");
const fields = {
  request: words(`model contents systemInstruction tools toolConfig generationConfig safetySettings cachedContent
    serviceTier labels`),
  part: [...dataFields, ...words("thought thoughtSignature mediaResolution videoMetadata partMetadata")],
  declaration: words("name description parameters parametersJsonSchema response responseJsonSchema behavior"),
  generation: words(`temperature topP topK candidateCount maxOutputTokens stopSequences seed presencePenalty
    frequencyPenalty responseMimeType responseSchema responseJsonSchema responseModalities responseLogprobs logprobs
    thinkingConfig mediaResolution`),
  schema: words(`type format title description nullable enum items properties required anyOf default example pattern
    propertyOrdering minimum maximum minItems maxItems minLength maxLength minProperties maxProperties`),
};

/** A name that says nothing counts as Gemini 3. */
export const versionOf = (model: string): number => Number(/gemini-(\d+(?:\.\d+)?)/.exec(model)?.[1] ?? 3);

function checkFields(value: Json, kind: keyof typeof fields, where: string): void {
  for (const name of Object.keys(value)) if (!fields[kind].includes(name)) throw unknownName(name, where);
}

export function checkRequest(body: Json, model: string, rules: Rules): void {
  if (objects(body.contents).length === 0)
    throw refusal("* GenerateContentRequest.contents: contents is not specified");
  const generation = object(body.generationConfig);
  if (rules.shapes) {
    checkFields(body, "request", "request");
    checkFields(generation, "generation", "generation_config");
    if (generation.responseSchema) checkSchema(generation.responseSchema, "generation_config.response_schema");
  }
  checkThinking(object(generation.thinkingConfig), model);
  checkTools(objects(body.tools), model, rules);
  objects(body.contents).forEach((content, at) => {
    checkContent(content, `contents[${at}]`, rules);
  });
  if (body.systemInstruction)
    checkContent({ parts: object(body.systemInstruction).parts }, "system_instruction", rules);
}

function checkThinking({ thinkingLevel, thinkingBudget }: Json, model: string): void {
  if (!present(thinkingLevel)) return;
  if (present(thinkingBudget)) throw refusal("You can only set only one of thinking budget and thinking level.");
  if (versionOf(model) < 3) throw refusal("Thinking level is not supported for this model.");
  const level = string(thinkingLevel).toUpperCase();
  const levels = [
    "LOW",
    "MEDIUM",
    "HIGH",
    ...(/gemini-3(\.1)?-pro/.test(model) || versionOf(model) >= 3.7 ? [] : ["MINIMAL"]),
  ];
  if (!levels.includes(level)) throw refusal(`Thinking level ${level} is not supported for this model.`);
}

function checkTools(tools: Json[], model: string, rules: Rules): void {
  const declarations = tools.flatMap((tool) => objects(tool.functionDeclarations));
  if (rules.shapes && versionOf(model) < 3 && declarations.length > 0 && tools.some((tool) => tool.googleSearch)) {
    throw refusal("Tool use with function calling is unsupported");
  }
  const names = new Set<unknown>();
  declarations.forEach((declaration, at) => {
    const { name, parameters, parametersJsonSchema } = declaration;
    const where = `tools[0].function_declarations[${at}]`;
    if (!/^[A-Za-z_][\w.:-]{0,127}$/.test(string(name))) throw refusal(`* ${where}.name: Invalid function name.`);
    if (parameters && parametersJsonSchema) {
      throw refusal(`* ${where}: parameters and parameters_json_schema are mutually exclusive.`);
    }
    if (parametersJsonSchema && object(parametersJsonSchema).type !== "object") {
      throw refusal(`* ${where}.parameters_json_schema: the root must be of type object.`);
    }
    if (!rules.shapes) return;
    if (names.has(name)) throw refusal(`Duplicate function declaration found: ${name}`);
    names.add(name);
    checkFields(declaration, "declaration", where);
    if (parameters) checkSchema(parameters, `${where}.parameters`);
  });
}

function checkSchema(value: unknown, where: string): void {
  const schema = object(value);
  checkFields(schema, "schema", where);
  if (Array.isArray(schema.type)) throw refusal(`Invalid JSON payload at '${where}': Proto field is not repeating.`);
  if (Array.isArray(schema.enum) && schema.enum.some((option) => typeof option !== "string")) {
    throw refusal(`Invalid value at '${where}.enum' (TYPE_STRING)`);
  }
  if (string(schema.type).toLowerCase() === "array" && !schema.items) throw refusal(`* ${where}.items: missing field.`);
  if (schema.items) checkSchema(schema.items, `${where}.items`);
  for (const option of objects(schema.anyOf)) checkSchema(option, `${where}.any_of`);
  for (const [name, inner] of Object.entries(object(schema.properties)))
    checkSchema(inner, `${where}.properties[${name}]`);
}

function checkContent({ role = "user", parts }: Json, where: string, rules: Rules): void {
  if (role !== "user" && role !== "model") throw refusal("Please use a valid role: user, model.");
  if (rules.emptyContent && objects(parts).length === 0) throw refusal(`* ${where}.parts: must not be empty.`);
  objects(parts).forEach((part, at) => {
    const place = `${where}.parts[${at}]`;
    if (rules.shapes) checkFields(part, "part", place);
    if (rules.emptyContent && !part.thoughtSignature && !dataFields.some((name) => present(part[name]))) {
      throw refusal(`* ${place}.data: required oneof field 'data' must have one initialized field`);
    }
    if (part.functionResponse && !isObject(object(part.functionResponse).response)) {
      throw refusal(
        `Invalid value at '${place}.function_response.response' (type.googleapis.com/google.protobuf.Struct)`,
      );
    }
    if (part.functionCall && !isObject(object(part.functionCall).args ?? {})) {
      throw refusal(`Invalid value at '${place}.function_call.args' (type.googleapis.com/google.protobuf.Struct)`);
    }
  });
}

export const partsNamed = (content: Json | undefined, name: string): Json[] =>
  objects(content?.parts).flatMap((part) => (part[name] ? [object(part[name])] : []));

/** Refuses a wrong count of responses. Returns false for a wrong id or name, which Gemini answers with an empty 200. */
export function checkPairs(contents: Json[]): boolean {
  let matched = true;
  for (let at = 0; at <= contents.length; at++) {
    // Several contents of the model in a row are one turn.
    if (contents[at]?.role === "model" && partsNamed(contents[at], "functionResponse").length === 0) continue;
    const start = contents.findLastIndex(({ role }, before) => before < at && role !== "model") + 1;
    const calls = contents.slice(start, at).flatMap((content) => partsNamed(content, "functionCall"));
    const responses = partsNamed(contents[at], "functionResponse");
    if (calls.length !== responses.length) {
      throw refusal(
        "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
      );
    }
    const keys = (parts: Json[]) => parts.map(({ id, name }) => `${id} ${name}`).sort();
    matched &&= keys(calls).join() === keys(responses).join();
  }
  return matched;
}
