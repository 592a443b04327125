import { openaiFailure, openaiModels, openaiRefusal } from "../openai-errors.ts";
import { bearer, type Context, keyAccount, type Protocol } from "../protocol.ts";
import { ResponsesEndpoint } from "./endpoint.ts";

export const openaiModelNames = ["gpt-5.5", "gpt-5.4-mini", "gpt-6.3-astra"];

export function openaiProtocol(context: Context): Protocol {
  const endpoint = new ResponsesEndpoint(context);
  return {
    basePath: "/v1",
    callIdPrefix: "call",
    contextWindow: 400_000,
    account: (headers) => keyAccount(context.options, bearer(headers)),
    refusal: openaiRefusal,
    failure: openaiFailure,
    route(request) {
      switch (`${request.method} ${request.path}`) {
        case "GET /models":
          return openaiModels(context.options.models ?? openaiModelNames);
        case "POST /responses":
          return endpoint.respond(request);
        case "POST /responses/compact":
          return endpoint.compact(request);
        case "POST /responses/input_tokens":
          return endpoint.count(request);
        default:
          return undefined;
      }
    },
  };
}
