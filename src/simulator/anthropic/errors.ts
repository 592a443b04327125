import { type Answer, type Failure, Refusal } from "../protocol.ts";

function error(status: number, type: string, message: string): Answer {
  return { status, body: { type: "error", error: { type, message }, request_id: "req_simulated" } };
}

export const refusal = (message: string): Refusal => new Refusal(message, error(400, "invalid_request_error", message));
export const notFound = (message: string): Refusal => new Refusal(message, error(404, "not_found_error", message));
export const badSignature = (where: string, more = ""): Refusal =>
  refusal(`${where}: Invalid \`signature\` in \`thinking\` block${more}`);

export function failure({ kind, retryAfterSeconds, tokens, window, suspect }: Failure): Answer {
  switch (kind) {
    case "rate_limit": {
      const headers = { "retry-after": String(Math.ceil(retryAfterSeconds)) };
      return { ...error(429, "rate_limit_error", "This request would exceed your rate limit."), headers };
    }
    case "quota":
      return error(402, "billing_error", "Your credit balance is too low to access the Anthropic API.");
    case "overloaded":
      return error(529, "overloaded_error", "Overloaded");
    case "server_error":
      return error(500, "api_error", "Internal server error");
    case "auth":
      return error(401, "authentication_error", "invalid x-api-key");
    case "overflow":
      return refusal(`prompt is too long: ${tokens} tokens > ${window} maximum`).answer;
    case "opaque_value":
      return badSignature(suspect?.where ?? "messages.1.content.0").answer;
    case "bad_request":
      return refusal("metadata.user_id: Input should be a valid string").answer;
  }
}
