import type { Frame, ReplyEvent, StopReason, Usage } from "../../conversation/events.ts";
import type { Failure } from "../../conversation/failure.ts";
import type { Search } from "../../conversation/items.ts";
import { Json } from "../../wire/json.ts";
import { asFields, asList, asNumber, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import type { ReplyReader } from "../codec.ts";
import { malformed, readingFailure, STREAM_CUT } from "../reply-failures.ts";
import { ItemAssembler } from "./assemble.ts";
import { classify, errorIn } from "./classify.ts";

const FILTERED = /SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED_CONTENT|SPII|MODEL_ARMOR/;
const ANNOTATIONS = new Set(["thought", "thoughtSignature", "partMetadata"]);

export class GeminiReader implements ReplyReader {
  usage: Usage | undefined;
  readonly #items = new ItemAssembler();
  #search: Search | undefined;
  #stop: StopReason | undefined;
  #state: "waiting" | "started" | "over" = "waiting";

  read({ data }: Frame, events: ReplyEvent[]): void {
    if (this.#state === "over" || data === "[DONE]") return;
    try {
      const value = parseJson(data);
      const [error, chunk] = [errorIn(value), asFields(value)];
      if (error !== undefined) this.#fail(classify(asNumber(error.code) ?? 500, {}, data), events);
      else if (chunk === undefined) throw malformed("an event is not a JSON object");
      else this.#take(chunk, data, events);
    } catch (error) {
      this.#fail(readingFailure(error), events);
    }
  }

  /** There is no last event: usage, sources or a signature may still follow the finish reason. */
  finish(events: ReplyEvent[]): void {
    if (this.#state === "over") return;
    if (this.#stop === undefined) {
      this.#fail(STREAM_CUT, events);
      return;
    }
    this.#state = "over";
    this.#items.finish(events);
    if (this.#search !== undefined) this.#items.addWhole(this.#search, events);
    const stop = this.#stop === "stop" && this.#items.calls > 0 ? "tool_calls" : this.#stop;
    events.push({ type: "end", stop, usage: this.usage });
  }

  #take(chunk: Fields, data: string, events: ReplyEvent[]): void {
    if (this.#state === "waiting") events.push({ type: "start", id: asString(chunk.responseId) });
    this.#state = "started";
    this.usage = readUsage(asFields(chunk.usageMetadata)) ?? this.usage;
    if (asFields(chunk.promptFeedback)?.blockReason !== undefined) this.#stop = "refusal";
    const candidate = asFields(asList(chunk.candidates)[0]);
    if (candidate === undefined) return;
    let exact: Json[] | undefined;
    asList(asFields(candidate.content)?.parts).forEach((part, at) => {
      // A second parse keeps the bytes, which only a call or an unknown part needs.
      const bytes = () => {
        exact ??= Json.parse(data).need("candidates").list()[0]?.need("content").need("parts").list();
        return exact?.[at] as Json;
      };
      this.#takePart(asFields(part) ?? {}, bytes, events);
    });
    this.#search = readSearch(asFields(candidate.groundingMetadata)) ?? this.#search;
    const reason = asString(candidate.finishReason);
    if (reason === undefined || reason === "FINISH_REASON_UNSPECIFIED") return;
    this.#stop = readStop(reason);
    if (this.#stop !== undefined) return;
    // The model wrote a call that Gemini could not parse, or the like. Another attempt usually succeeds.
    this.#fail({ kind: "provider_error", code: reason, message: `The model stopped with ${reason}.` }, events);
  }

  #takePart(part: Fields, bytes: () => Json, events: ReplyEvent[]): void {
    const signature = part.thoughtSignature ?? undefined;
    if (signature !== undefined && typeof signature !== "string") throw malformed("a signature is not a string");
    if (part.functionCall) {
      const call = bytes().need("functionCall");
      // Models sometimes put their internal namespace before a name.
      const name = call
        .need("name")
        .string()
        .replace(/^default_api[.:]/, "");
      const [callId, input] = [call.get("id")?.string() ?? "", call.get("args")?.object().toString() ?? "{}"];
      this.#items.addCall({ type: "tool_call", kind: "function", callId, name, input, signature }, events);
      return;
    }
    const name = "text" in part ? "text" : Object.keys(part).find((key) => !ANNOTATIONS.has(key));
    if (name !== undefined && name !== "text") {
      const wire = { protocol: "gemini", json: bytes().raw() } as const;
      this.#items.addWhole({ type: "unknown", name, fromModel: true, wire }, events);
      return;
    }
    const text = part.text ?? "";
    if (typeof text !== "string") throw malformed("a text is not a string");
    this.#items.addText(text, part.thought === true, signature || undefined, events);
  }

  #fail(failure: Failure, events: ReplyEvent[]): void {
    this.#state = "over";
    events.push({ type: "failed", failure });
  }
}

function readStop(reason: string): StopReason | undefined {
  if (reason === "STOP") return "stop";
  if (reason === "MAX_TOKENS" || reason === "CONTINUATION") return "length";
  return FILTERED.test(reason) ? "refusal" : undefined;
}

/** The prompt's count includes what was cached, but the candidates' count leaves out the thoughts. */
function readUsage(metadata: Fields | undefined): Usage | undefined {
  const prompt = asNumber(metadata?.promptTokenCount);
  if (prompt === undefined) return undefined;
  const count = (name: string) => asNumber(metadata?.[name]) ?? 0;
  const [cacheRead, reasoning] = [count("cachedContentTokenCount"), count("thoughtsTokenCount")];
  const uncached = Math.max(0, prompt - cacheRead) + count("toolUsePromptTokenCount");
  return { uncached, cacheRead, cacheWrite: 0, output: count("candidatesTokenCount") + reasoning, reasoning };
}

function readSearch(grounding: Fields | undefined): Search | undefined {
  const queries = asList(grounding?.webSearchQueries).filter((query) => typeof query === "string");
  const sources = asList(grounding?.groundingChunks).flatMap((chunk) => {
    const web = asFields(asFields(chunk)?.web);
    const url = asString(web?.uri);
    return url === undefined ? [] : { url, title: asString(web?.title) };
  });
  return queries.length + sources.length === 0 ? undefined : { type: "search", query: queries.join("; "), sources };
}
