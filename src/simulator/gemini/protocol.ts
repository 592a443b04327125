import { type Json, object, objects, string } from "../json.ts";
import type { Answer, Context, Generation, Protocol, Request } from "../protocol.ts";
import { bearer, entry, keyAccount } from "../protocol.ts";
import type { Entry, Prompt } from "../types.ts";
import { promptSegments, totalTokens } from "../usage.ts";
import { checkPairs, checkRequest, partsNamed } from "./check.ts";
import { failure, refusal, unknownName } from "./errors.ts";
import { requireSignatures, signatureOf, verifySignatures } from "./signatures.ts";
import { GeminiWriter } from "./write.ts";

const modelNames = ["gemini-3-pro-preview", "gemini-3.5-flash", "gemini-2.5-flash"];

export function geminiProtocol(context: Context): Protocol {
  return {
    basePath: "/v1beta",
    callIdPrefix: "call",
    contextWindow: 1_048_576,
    account: (headers, query) =>
      keyAccount(context.options, string(headers["x-goog-api-key"]) || query.get("key") || bearer(headers)),
    refusal,
    failure,
    route(request) {
      if (request.method === "GET" && request.path === "/models") return models(context.options.models ?? modelNames);
      const [, model = "", action] = /^\/models\/([^/]+):(\w+)$/.exec(request.path) ?? [];
      if (request.method !== "POST") return undefined;
      if (action === "countTokens") return count(context, request.body, model);
      if (action === "generateContent") return respond(context, request, model, false);
      if (action !== "streamGenerateContent") return undefined;
      if (request.query.get("alt") !== "sse") throw refusal("This simulator streams only with alt=sse.");
      return respond(context, request, model, true);
    },
  };
}

function models(names: string[]): Answer {
  const limits = { inputTokenLimit: 1_048_576, outputTokenLimit: 65_536 };
  const supportedGenerationMethods = ["generateContent", "countTokens"];
  const list = names.map((id) => ({ name: `models/${id}`, displayName: id, ...limits, supportedGenerationMethods }));
  return { status: 200, body: { models: list } };
}

/** Tools and instructions are counted only inside `generateContentRequest`. */
function count({ rules }: Context, body: Json, model: string): Answer {
  const stray = Object.keys(body).find((name) => name !== "contents" && name !== "generateContentRequest");
  if (stray) throw unknownName(stray, "request");
  const request = object(body.generateContentRequest ?? body);
  checkRequest(request, model, rules);
  return { status: 200, body: { totalTokens: totalTokens(promptSegments(readPrompt(request, model))) } };
}

function respond(context: Context, { body, account }: Request, model: string, stream: boolean): Generation {
  const contents = objects(body.contents);
  checkRequest(body, model, context.rules);
  const matched = checkPairs(contents);
  const presented = verifySignatures(context, contents, account, model);
  requireSignatures(contents, model);
  if (!matched) context.tally.note("silentDrops", "a function response does not match its call, so the reply is empty");
  const { includeThoughts, thinkingBudget } = object(object(body.generationConfig).thinkingConfig);
  return {
    prompt: readPrompt(body, model),
    stream,
    thinks: thinkingBudget !== 0,
    mute: !matched,
    scope: `${account} ${model}`,
    presented,
    writer: (state) => new GeminiWriter(context, state, model, includeThoughts === true),
  };
}

function readPrompt(body: Json, model: string): Prompt {
  const tools = objects(body.tools);
  const { responseJsonSchema, responseSchema } = object(body.generationConfig);
  const system = body.systemInstruction
    ? [entry("system", { text: textOf(object(body.systemInstruction), "\n") })]
    : [];
  return {
    model,
    history: [...system, ...objects(body.contents).flatMap(entriesOf)],
    tools: tools
      .flatMap((tool) => objects(tool.functionDeclarations))
      .map(({ name, description, parameters, parametersJsonSchema }) => {
        const schema = parametersJsonSchema ?? parameters;
        return { name: string(name), kind: "function", description: string(description), schema };
      }),
    search: tools.some((tool) => tool.googleSearch),
    outputSchema: responseJsonSchema ?? responseSchema,
  };
}

const textOf = (content: Json, separator: string) =>
  objects(content.parts)
    .flatMap((part) => (part.text && !part.thought ? [string(part.text)] : []))
    .join(separator);
const mediaIn = (holder: Json) => objects(holder.parts).filter((part) => part.inlineData || part.fileData).length;

function entriesOf(content: Json): Entry[] {
  const parts = objects(content.parts);
  const media = mediaIn(content);
  if (content.role === "model") {
    const calls = partsNamed(content, "functionCall").map(({ id, name, args = {} }) => {
      return { id: string(id), name: string(name), args };
    });
    return [entry("assistant", { text: textOf(content, ""), calls, state: parts.flatMap(signatureOf), media })];
  }
  const answers = partsNamed(content, "functionResponse").map((answer) => {
    const { output, error } = object(answer.response);
    const text = string(output ?? error) || JSON.stringify(answer.response);
    return entry("tool", { results: [{ id: string(answer.id), text }], media: mediaIn(answer) });
  });
  return answers.length === parts.length
    ? answers
    : [...answers, entry("user", { text: textOf(content, "\n"), media })];
}
