import { type Json, object, objects, parsed, string } from "../json.ts";
import { openaiError, openaiFailure, openaiModels, openaiRefusal, refuseSampling } from "../openai-errors.ts";
import type { Answer, Context, Failure, Generation, Presented, Protocol, Request } from "../protocol.ts";
import { bearer, entry, keyAccount, Refusal } from "../protocol.ts";
import type { Entry, Prompt } from "../types.ts";
import { checkRequest } from "./check.ts";
import { flavours, type Habits } from "./flavours.ts";
import { thinks, vendorChecks } from "./vendors.ts";
import { ChatWriter } from "./write.ts";

export function chatProtocol(context: Context): Protocol {
  const { options } = context;
  const habits = flavours[options.flavour ?? "plain"];
  return {
    basePath: habits.basePath,
    callIdPrefix: "call",
    contextWindow: 256_000,
    account: (headers) =>
      keyAccount(options, (options.flavour === "azure" && string(headers["api-key"])) || bearer(headers)),
    refusal: openaiRefusal,
    failure: (failure) => failureOf(habits, failure),
    route(request) {
      switch (`${request.method} ${request.path}`) {
        case "GET /models":
          return openaiModels(options.models ?? habits.models);
        case "POST /chat/completions":
          return respond(context, habits, request);
        default:
          return undefined;
      }
    },
  };
}

/** OpenRouter passes its upstream's error on as a string. */
function upstreamRefusal(where: string): Refusal {
  const message = `${where}: Invalid \`signature\` in \`thinking\` block`;
  const raw = JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } });
  const error = { code: 400, message: "Provider returned error", metadata: { raw, provider_name: "Anthropic" } };
  return new Refusal(message, { status: 400, body: { error } });
}

function failureOf(habits: Habits, failure: Failure): Answer {
  const { kind, tokens, window, suspect } = failure;
  if (kind === "opaque_value" && habits.signsReasoning) {
    return upstreamRefusal(suspect?.where ?? "messages.1.content.0").answer;
  }
  if (kind !== "overflow") return openaiFailure(failure);
  const { message, ...detail } = habits.overflow?.(tokens, window) ?? {
    message: `This model's maximum context length is ${window} tokens. Your messages resulted in ${tokens} tokens.`,
    code: "context_length_exceeded",
  };
  return openaiError(400, message, detail);
}

function respond(context: Context, habits: Habits, { body }: Request): Generation {
  checkRequest(body, habits, context.rules);
  vendorChecks[context.options.flavour ?? "plain"]?.(body);
  if (context.options.flavour === "azure" && context.rules.samplingRefused) refuseSampling(body, body.reasoning_effort);
  return {
    presented: verifyReasoning(context, habits, objects(body.messages)),
    prompt: readPrompt(body, habits),
    stream: body.stream === true,
    thinks: habits.reasoningField !== undefined && thinks(body),
    scope: "destination",
    writer: (state) => new ChatWriter(context, habits, body, state),
  };
}

/** Each opaque value of a message, with the text that it must come with. A blank stands in for missing reasoning. */
function stateOf(message: Json, { signsReasoning, reasoningField }: Habits): { value: string; text: string }[] {
  const plain = string(message[reasoningField ?? "reasoning_content"]);
  const state = signsReasoning
    ? objects(message.reasoning_details).map((one) => ({
        value: string(one.signature ?? one.data),
        text: string(one.text),
      }))
    : [{ value: plain, text: plain }];
  return state.filter(({ value }) => value.trim());
}

function verifyReasoning({ issuer }: Context, habits: Habits, messages: Json[]): Presented[] {
  const presented = messages.flatMap((message, at) =>
    stateOf(message, habits).map((state, n) => ({ ...state, where: `messages.${at}.content.${n}` })),
  );
  const [invalid] = presented.filter(
    ({ value, text, where }) => issuer.receive(value, `the reasoning at ${where}`)?.text !== text,
  );
  if (!invalid || !habits.signsReasoning) return presented;
  issuer.excuse(presented.map(({ value }) => value));
  throw upstreamRefusal(invalid.where);
}

function readPrompt(body: Json, habits: Habits): Prompt {
  const tools = objects(body.tools).filter((tool) => !habits.searchTool || tool.type !== habits.searchTool);
  const hasSearchTool = tools.length < objects(body.tools).length;
  return {
    model: string(body.model),
    history: objects(body.messages).map((message) => entryOf(message, habits)),
    tools: tools.map((tool) => {
      const { name, description, parameters: schema } = object(tool.function);
      return { name: string(name), kind: "function", description: string(description), schema };
    }),
    search:
      hasSearchTool || Boolean(body.web_search_options) || objects(body.plugins).some((plugin) => plugin.id === "web"),
    outputSchema: object(object(body.response_format).json_schema).schema,
  };
}

function entryOf(message: Json, habits: Habits): Entry {
  const parts = objects(message.content);
  const texts = parts.filter((part) => part.type === "text").map((part) => string(part.text));
  const text = string(message.content) || texts.join("\n");
  const media = parts.length - texts.length;
  if (message.role === "tool") return entry("tool", { results: [{ id: string(message.tool_call_id), text }], media });
  if (message.role !== "assistant") return entry(message.role === "user" ? "user" : "system", { text, media });
  const calls = objects(message.tool_calls).map((call) => {
    const { name, arguments: args } = object(call.function);
    return { id: string(call.id), name: string(name), args: parsed(string(args)) };
  });
  return entry("assistant", { text, calls, state: stateOf(message, habits).map(({ value }) => value) });
}
