import { type Answer, type Failure, Refusal } from "./protocol.ts";

interface Detail {
  type?: string;
  param?: string;
  code?: string;
}

/** The error body that Responses and most Chat Completions servers share. */
export function openaiError(status: number, message: string, { type, param, code }: Detail = {}): Answer {
  const error = { message, type: type ?? "invalid_request_error", param: param ?? null, code: code ?? null };
  return { status, body: { error } };
}

export function openaiRefusal(message: string, param?: string, code?: string, status = 400): Refusal {
  return new Refusal(message, openaiError(status, message, { param, code }));
}

export function badBlob(where: string, reason = "could not be decrypted or parsed"): Refusal {
  const message = `The encrypted content ${where} could not be verified. Reason: Encrypted content ${reason}.`;
  return openaiRefusal(message, undefined, "invalid_encrypted_content");
}

export function openaiFailure({ kind, retryAfterSeconds, suspect }: Failure): Answer {
  switch (kind) {
    case "rate_limit": {
      const message = `Rate limit reached for requests. Please try again in ${retryAfterSeconds}s.`;
      const headers = {
        "retry-after": String(Math.ceil(retryAfterSeconds)),
        "retry-after-ms": String(Math.round(retryAfterSeconds * 1000)),
      };
      return { ...openaiError(429, message, { type: "requests", code: "rate_limit_exceeded" }), headers };
    }
    case "quota": {
      const message = "You exceeded your current quota, please check your plan and billing details.";
      return openaiError(429, message, { type: "insufficient_quota", code: "insufficient_quota" });
    }
    case "overloaded":
      return openaiError(503, "The server is overloaded.", { type: "server_error", code: "server_is_overloaded" });
    case "server_error": {
      const message = "The server had an error while processing your request.";
      return openaiError(500, message, { type: "server_error", code: "server_error" });
    }
    case "auth":
      return openaiError(401, "Incorrect API key provided.", { code: "invalid_api_key" });
    case "overflow": {
      const message = "Your input exceeds the context window of this model. Please adjust your input and try again.";
      return openaiError(400, message, { param: "input", code: "context_length_exceeded" });
    }
    case "opaque_value":
      return badBlob(suspect?.where ?? "gAAA...AAAA").answer;
    case "bad_request":
      return openaiError(400, "Invalid value for 'tool_choice'.", { param: "tool_choice", code: "invalid_value" });
  }
}

export function openaiModels(names: string[]): Answer {
  const data = names.map((id) => ({ id, object: "model", created: 1_700_000_000, owned_by: "simulator" }));
  return { status: 200, body: { object: "list", data } };
}

/** OpenAI's reasoning models take no sampling parameters unless reasoning is off. */
export function refuseSampling(body: Record<string, unknown>, effort: unknown): void {
  if (!/^(gpt-[5-9]|o\d)/.test(String(body.model)) || effort === "none") return;
  for (const name of ["temperature", "top_p"]) {
    if ((body[name] ?? 1) === 1) continue;
    const message = `Unsupported parameter: '${name}' is not supported with this model.`;
    throw openaiRefusal(message, name, "unsupported_parameter");
  }
}

/** The first match counts. */
const effortsByModel: [RegExp, string[]][] = [
  [/^gpt-5-pro/, ["high"]],
  [/^gpt-5\.\d-pro/, ["medium", "high", "xhigh"]],
  [/^gpt-(5\.6|6-(sol|luna)|6\.1-terra)/, ["none", "low", "medium", "high", "xhigh", "max"]],
  [/^gpt-6/, ["low", "medium", "high", "xhigh", "max"]],
];

export function refuseEffort(model: string, effort: unknown, param: string): void {
  const taken = effortsByModel.find(([name]) => name.test(model))?.[1];
  if (typeof effort !== "string" || taken === undefined || taken.includes(effort)) return;
  const list = taken.map((one) => `'${one}'`).join(", ");
  const message = `Unsupported value: '${effort}' is not supported with the '${model}' model. Supported values are: ${list}.`;
  throw openaiRefusal(message, param, "unsupported_value");
}
