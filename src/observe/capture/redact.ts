import { isSecretName, REDACTED } from "../../config/held-secrets.ts";
import type { RawJson } from "../../conversation/text.ts";
import { redactSecrets } from "../../memory/redact.ts";
import type { Redact } from "../../providers/redaction.ts";
import type { Headers } from "../../wire/headers.ts";
import { Json } from "../../wire/json.ts";
import { writeJson } from "../../wire/json-write.ts";
import { LIMITS } from "../../wire/limits.ts";
import { asString, parseJson } from "../../wire/unknown.ts";

/** A member of this name holds a credential, whatever its value looks like. */
const SECRET_MEMBER = /(authorization|api[_-]?key|secret|passw(or)?d|(access|auth\w*|refresh|session)[_-]?token)$/i;
/** The pieces in which a stream carries text, arguments and reasoning. */
const FRAGMENT = /"(delta|text|content|partial_json|arguments|thinking|reasoning\w*)": ?("[^"\\]*(?:\\.[^"\\]*)*")/g;

/** Redacts the credentials of one turn, and all that looks like a credential. */
export class Redactor {
  readonly #own: readonly Redact[];

  constructor(own: readonly Redact[]) {
    this.#own = own;
  }

  text(text: string): string {
    return redactSecrets(this.#own.reduce((rest, redact) => redact(rest), text));
  }

  headers(headers: Headers): Record<string, string> {
    const given = Object.entries(headers).filter(([, value]) => value !== undefined);
    // A provider's limits are counted in tokens too.
    const isSecret = (name: string) => isSecretName(name) && !/ratelimit/.test(name);
    return Object.fromEntries(
      given.map(([name, value]) => [name, isSecret(name) ? REDACTED : this.text(String(value))]),
    );
  }

  /** String by string, so that the result is still JSON. What holds no secret keeps its bytes. */
  json(value: RawJson, name = ""): RawJson {
    const json = Json.parse(value);
    if (json.kind === "string") {
      const text = json.string();
      const clean = SECRET_MEMBER.test(name) && text !== "" ? REDACTED : this.text(text);
      return clean === text ? json : writeJson(clean);
    }
    if (json.kind !== "array" && json.kind !== "object") return json;
    const inside = json.kind === "array" ? json.list(LIMITS.values).entries() : json.members();
    const members = [...inside].map(([key, member]) => ({ key, member, clean: this.json(member, String(key)) }));
    if (members.every(({ member, clean }) => member === clean)) return json;
    if (json.kind === "array") return writeJson(members.map(({ clean }) => clean));
    return writeJson(Object.fromEntries(members.map(({ key, clean }) => [key, clean])));
  }

  /**
   * A stream may split a secret over several events, so each kind of fragment is also read as one text. `joined` is
   * those texts, in which a search can find words that no single event holds.
   */
  reply(body: string): { body: string; joined: string } {
    const kinds = new Map<string, string>();
    const fragments = [...body.matchAll(FRAGMENT)].map(([, kind = "", literal = ""]) => {
      const before = kinds.get(kind) ?? "";
      const after = before + (asString(parseJson(literal)) ?? "");
      kinds.set(kind, after);
      return { kind, start: before.length, end: after.length };
    });
    const texts = new Map([...kinds].map(([kind, text]) => [kind, { text, clean: this.text(text) }]));
    const spans = new Map([...texts].map(([kind, { text, clean }]) => [kind, changedSpan(text, clean)]));
    const joined = [...texts.values()].map(({ clean }) => clean).join("\n");
    if (![...spans.values()].some(Boolean)) return { body: this.text(body), joined };
    let at = 0;
    const blanked = body.replace(FRAGMENT, (whole, kind: string) => {
      const [fragment, span] = [fragments[at++], spans.get(kind)];
      return fragment && span && fragment.start < span.end && fragment.end > span.start
        ? `"${kind}":"${REDACTED}"`
        : whole;
    });
    return { body: this.text(blanked), joined };
  }
}

/** From the first character of `text` that redaction took out to the last. */
function changedSpan(text: string, clean: string): { start: number; end: number } | undefined {
  if (text === clean) return undefined;
  let [start, kept] = [0, 0];
  while (text[start] === clean[start]) start++;
  while (kept < Math.min(text.length, clean.length) - start && text.at(-1 - kept) === clean.at(-1 - kept)) kept++;
  return { start, end: text.length - kept };
}
