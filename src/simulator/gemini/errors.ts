import type { Json } from "../json.ts";
import { type Answer, type Failure, Refusal } from "../protocol.ts";

function error(code: number, status: string, message: string, details?: Json[]): Answer {
  return { status: code, body: { error: { code, message, status, details } } };
}

export const refusal = (message: string): Refusal => new Refusal(message, error(400, "INVALID_ARGUMENT", message));
export const corruptedSignature = (): Refusal => refusal("Corrupted thought signature.");
export const unknownName = (name: string, where: string): Refusal =>
  refusal(`Invalid JSON payload received. Unknown name "${name}" at '${where}': Cannot find field.`);

const detail = (type: string, fields: Json) => ({ "@type": `type.googleapis.com/google.rpc.${type}`, ...fields });

function exhausted(period: "Minute" | "Day", seconds: number): Answer {
  return error(429, "RESOURCE_EXHAUSTED", `You exceeded your current quota. Please retry in ${seconds}s.`, [
    detail("QuotaFailure", { violations: [{ quotaId: `GenerateRequestsPer${period}PerProjectPerModel` }] }),
    detail("RetryInfo", { retryDelay: `${seconds}s` }),
  ]);
}

export function failure({ kind, retryAfterSeconds, tokens, window }: Failure): Answer {
  switch (kind) {
    case "rate_limit":
      return exhausted("Minute", retryAfterSeconds);
    case "quota":
      // A daily quota comes with a short delay too, which the caller must see through.
      return exhausted("Day", 34.07);
    case "overloaded":
      return error(503, "UNAVAILABLE", "The model is overloaded. Please try again later.");
    case "server_error":
      return error(500, "INTERNAL", "An internal error has occurred.");
    case "auth": {
      const reason = detail("ErrorInfo", { reason: "API_KEY_INVALID", domain: "googleapis.com" });
      return error(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.", [reason]);
    }
    case "overflow":
      return refusal(`The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`)
        .answer;
    case "opaque_value":
      return corruptedSignature().answer;
    case "bad_request":
      return refusal("Request contains an invalid argument.").answer;
  }
}
