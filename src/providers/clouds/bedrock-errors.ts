import { type Headers, header } from "../../wire/headers.ts";
import { asFields, asString, parseJson } from "../../wire/unknown.ts";
import type { CloudError } from "./claude.ts";

/** The status that Anthropic gives for the same fault. In a stream, an exception has only its name. */
const BY_EXCEPTION = new Map([
  ["validation", 400],
  ["expiredtoken", 401],
  ["unrecognizedclient", 401],
  ["invalidsignature", 401],
  ["throttling", 429],
  ["servicequotaexceeded", 429],
  ["modelerror", 500],
  ["modeltimeout", 504],
  ["modelnotready", 529],
  ["serviceunavailable", 529],
]);

const BY_WORDS: readonly [number, RegExp][] = [
  [401, /security token included in the request is (invalid|expired)|token has expired|API key is valid/i],
  // Another target may have the model, and a count falls back on an estimate.
  [404, /model identifier is invalid|on-demand throughput isn.t supported|support counting tokens/i],
];

const OVERFLOW = /input is too long|input tokens exceed/i;

export function readBedrockError(status: number, headers: Headers, body: string): CloudError {
  const fields = asFields(parseJson(body));
  const message = asString(fields?.message ?? fields?.Message ?? asFields(fields?.error)?.message);
  const exception =
    header(headers, "x-amzn-errortype")
      ?.toLowerCase()
      .replace(/exception.*/, "") ?? "";
  // Claude Code compacts only on Anthropic's own words.
  if (OVERFLOW.test(message ?? "")) return { status: 400, message: `prompt is too long: ${message}` };
  const byWords = BY_WORDS.find(([, words]) => words.test(message ?? ""))?.[0];
  return { status: byWords ?? BY_EXCEPTION.get(exception) ?? status, message };
}
