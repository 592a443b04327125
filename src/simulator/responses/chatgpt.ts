import type { IncomingHttpHeaders } from "node:http";
import { opaque } from "../issuer.ts";
import { type Json, objects, present, string } from "../json.ts";
import { openaiError, openaiFailure, openaiRefusal } from "../openai-errors.ts";
import type { Answer, Context, Failure, Generation, Protocol, Request } from "../protocol.ts";
import { bearer, keyAccount, Refusal } from "../protocol.ts";
import { ResponsesEndpoint } from "./endpoint.ts";
import { readToken } from "./logins.ts";
import { openaiModelNames } from "./openai.ts";

const unsupported = [
  ...["max_output_tokens", "metadata", "previous_response_id", "temperature", "top_p", "user", "truncation"],
  ...["prompt_cache_retention", "prompt_cache_options", "prompt_cache_breakpoint"],
];
const turnStateHeader = "x-codex-turn-state";

const refusal = (detail: string) => new Refusal(detail, { status: 400, body: { detail } });

/** The ChatGPT Codex backend. */
export function chatgptProtocol(context: Context): Protocol {
  const endpoint = new ResponsesEndpoint(context);
  const served = new Map<string, number>();

  function respond(request: Request): Generation {
    const { account, body } = request;
    if (body.store !== false) throw refusal("Store must be set to false");
    if (body.stream !== true) throw refusal("Stream must be set to true");
    checkBody(context, body);
    const turnState = turnStateFor(context, request);
    // One percent a request, so that a pool can tell a used account from a fresh one.
    const used = Math.min(99, (served.get(account) ?? 0) + 1);
    const rate_limits = { primary: { used_percent: used, window_minutes: 300, reset_at: inSeconds(18_000) } };
    const preamble = context.options.rateLimitEvent ? [{ type: "codex.rate_limits", rate_limits }] : [];
    const generation = endpoint.respond(request, { emptyOutput: true, preamble });
    served.set(account, used);
    return { ...generation, headers: { ...quotaHeaders(used, 18_000), [turnStateHeader]: turnState } };
  }

  return {
    basePath: "/backend-api/codex",
    callIdPrefix: "call",
    contextWindow: 272_000,
    untypedStream: true,
    account: (headers) => accountOf(context, headers),
    refusal,
    failure,
    route(request) {
      switch (`${request.method} ${request.path}`) {
        case "GET /models":
          return { status: 200, body: { models: (context.options.models ?? openaiModelNames).map(catalogueEntry) } };
        case "POST /responses":
          return respond(request);
        case "POST /responses/compact":
          checkBody(context, request.body);
          return endpoint.compact(request);
        default:
          return undefined;
      }
    },
  };
}

function accountOf({ options }: Context, headers: IncomingHttpHeaders): string | undefined {
  const token = bearer(headers);
  const { account, expired } = readToken(token);
  const named = string(headers["chatgpt-account-id"]);
  if (expired || (account && named && named !== account)) return undefined;
  return keyAccount(options, account || named || token);
}

function checkBody({ rules }: Context, body: Json): void {
  if (!Array.isArray(body.input)) throw refusal("Input must be a list");
  if (rules.instructionsRequired && !body.instructions) throw refusal("Instructions are required");
  for (const name of unsupported) if (present(body[name])) throw refusal(`Unsupported parameter: ${name}`);
  if ((body.service_tier ?? "priority") !== "priority") throw refusal(`Unsupported service_tier: ${body.service_tier}`);
  objects(body.input).forEach((item, at) => {
    if (item.role === "system") throw refusal("System messages are not allowed");
    if (item.type !== "reasoning" || objects(item.content).length === 0) return;
    const message = `Invalid 'input[${at}].content': array too long. Expected an array with maximum length 0.`;
    throw openaiRefusal(message, `input[${at}].content`, "array_above_max_length");
  });
}

function turnStateFor({ issuer }: Context, { headers, account, body }: Request): string {
  const sent = string(headers[turnStateHeader]);
  if (sent && issuer.receive(sent, turnStateHeader, account)?.account === account) return sent;
  return issuer.issue({ value: opaque("base64url"), kind: "turn_state", account, model: string(body.model), text: "" });
}

const inSeconds = (seconds: number) => Math.ceil(Date.now() / 1000 + seconds);

function quotaHeaders(usedPercent: number, resetsInSeconds: number): Record<string, string> {
  return {
    "x-codex-primary-used-percent": String(usedPercent),
    "x-codex-primary-window-minutes": "300",
    "x-codex-primary-reset-at": String(inSeconds(resetsInSeconds)),
    "x-codex-secondary-used-percent": String(Math.floor(usedPercent / 10)),
    "x-codex-secondary-window-minutes": "10080",
    "x-codex-secondary-reset-at": String(inSeconds(604_800)),
    "x-codex-credits-has-credits": "false",
    "x-codex-credits-unlimited": "false",
  };
}

function failure(failure: Failure): Answer {
  if (failure.kind === "auth") {
    return openaiError(401, "Provided authentication token is expired.", { code: "token_expired" });
  }
  if (failure.kind !== "quota") return openaiFailure(failure);
  const seconds = failure.retryAfterSeconds;
  const error = {
    type: "usage_limit_reached",
    message: "The usage limit has been reached",
    plan_type: "plus",
    resets_at: inSeconds(seconds),
    resets_in_seconds: seconds,
  };
  return { status: 429, headers: quotaHeaders(100, seconds), body: { error } };
}

function catalogueEntry(slug: string, priority: number): Json {
  return {
    slug,
    display_name: slug,
    priority,
    visibility: "list",
    supported_in_api: true,
    supported_reasoning_levels: [],
    support_verbosity: false,
    shell_type: "unified_exec",
    truncation_policy: { mode: "tokens", limit: 10_000 },
    experimental_supported_tools: [],
    base_instructions: "You are a coding agent.",
    context_window: 272_000,
  };
}
