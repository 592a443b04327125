import type { EncodedRequest, UpstreamCodec } from "../../protocols/codec.ts";
import { type Headers, header } from "../../wire/headers.ts";
import { asFields, parseJson } from "../../wire/unknown.ts";

/** How Claude on one cloud's endpoint departs from Anthropic's own API. */
export interface Hosting {
  /** The betas that it takes beside the common ones, without their dates. */
  readonly betas: readonly string[];
  readonly webSearch: boolean;
  /** Reads an error that is in the cloud's own shape. */
  readError(status: number, headers: Headers, body: string): CloudError;
  finish?(request: EncodedRequest): EncodedRequest;
}

/** With the status that Anthropic would have given. */
export interface CloudError {
  readonly status: number;
  readonly message: string | undefined;
}

/**
 * One unknown beta fails the whole request, and Bedrock does not say which it was. So, unlike anywhere else, only known
 * ones go out: those that Claude Code 2.1.358 sends to each cloud, and those that LiteLLM lists for it.
 */
const COMMON_BETAS = [
  ...["interleaved-thinking", "thinking-token-count", "thinking-binding-controls", "thinking-display-updates"],
  ...["context-management", "context-1m", "compact", "effort", "per-turn-control", "tool-search-tool"],
  ...["token-counting", "computer-use", "dangerous-tool-use", "afk-mode"],
];
const RENAMED_BETAS = new Map([["advanced-tool-use-2025-11-20", "tool-search-tool-2025-10-19"]]);

const ERROR_TYPES = new Map([
  [400, "invalid_request_error"],
  [401, "authentication_error"],
  [403, "permission_error"],
  [404, "not_found_error"],
  [413, "request_too_large"],
  [429, "rate_limit_error"],
  [504, "timeout_error"],
  [529, "overloaded_error"],
]);

export function hostedClaude(codec: UpstreamCodec, hosting: Hosting): UpstreamCodec {
  const taken = new Set([...COMMON_BETAS, ...hosting.betas]);
  const hosted = (request: EncodedRequest) => {
    const fitted = withKnownBetas(request, taken);
    return hosting.finish?.(fitted) ?? fitted;
  };
  const { counter } = codec;
  return {
    ...codec,
    capabilities: { ...codec.capabilities, webSearch: hosting.webSearch },
    encode: (request, headers) => hosted(codec.encode(request, headers)),
    counter: counter && { ...counter, encode: (request, headers) => hosted(counter.encode(request, headers)) },
    classify(status, headers, body) {
      if (asFields(parseJson(body))?.type === "error") return codec.classify(status, headers, body);
      const error = hosting.readError(status, headers, body);
      return codec.classify(error.status, headers, errorBody(error));
    },
  };
}

/** In Anthropic's shape, which a Messages client may be handed as it is. */
export function errorBody({ status, message = `The provider answered with HTTP ${status}.` }: CloudError): string {
  return JSON.stringify({ type: "error", error: { type: ERROR_TYPES.get(status) ?? "api_error", message } });
}

export function betasOf(headers: Headers = {}): string[] {
  return String(headers["anthropic-beta"] ?? "").match(/[^\s,]+/g) ?? [];
}

/** Both clouds take the version in the body, and have a name of their own for Anthropic's first. */
export function versionOf(headers: Headers, first: string): string {
  const version = header(headers, "anthropic-version");
  return version === undefined || version === "2023-06-01" ? first : version;
}

export const isCount = ({ path }: { path: string }) => path.startsWith("/v1/messages/count_tokens");

function withKnownBetas(request: EncodedRequest, taken: ReadonlySet<string>): EncodedRequest {
  const asked = betasOf(request.headers).map((beta) => RENAMED_BETAS.get(beta) ?? beta);
  const kept = new Set(asked.filter((beta) => taken.has(beta.replace(/-\d{4}-?\d\d-?\d\d$/, ""))));
  const losses = asked.filter((beta) => !kept.has(beta)).map((beta) => `beta:${beta.slice(0, 64)}`);
  // The field of the beta `fast-mode` is refused without it.
  const { speed, ...body } = request.body;
  if (speed !== undefined) losses.push("parameter:speed");
  return {
    ...request,
    // Even when empty, this takes the place of the client's header.
    headers: { ...request.headers, "anthropic-beta": [...kept].join(",") },
    body,
    losses: [...request.losses, ...losses],
  };
}
