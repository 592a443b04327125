import type { Failure } from "../../conversation/failure.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import type { EncodedRequest } from "../../protocols/codec.ts";
import type { Layout } from "../../protocols/mends/layout.ts";
import type { Mend } from "../../protocols/mends/mend.ts";
import { writeJson } from "../../wire/json-write.ts";
import type { Fields } from "../../wire/unknown.ts";

/** One change, which may have to be made in several places. */
export interface Repair {
  readonly mends: readonly Mend[];
  /** What the refusal was true of. Only what is true of the model becomes a lesson. */
  readonly holdsFor: "model" | "thread" | "request";
}

export const repairOf = (mend: Mend, holdsFor: Repair["holdsFor"] = "model"): Repair => ({ mends: [mend], holdsFor });

/** A name in a refusal. */
export interface Mention {
  readonly at: number;
  /** In quotes, in a path or after a colon: written as a name, and not as a word of the sentence. */
  readonly isMarked: boolean;
}

/** A refusal beside the request that earned it. */
export class Refusal {
  readonly failure: Failure;
  readonly request: ModelRequest;
  readonly encoded: EncodedRequest;
  readonly layout: Layout;
  /** Its words in lower case, without what it quotes of the request. */
  readonly words: string;
  #body: Fields | undefined;

  constructor(failure: Failure, request: ModelRequest, encoded: EncodedRequest, layout: Layout) {
    this.failure = failure;
    this.request = request;
    this.encoded = encoded;
    this.layout = layout;
    const said = failure.message
      // Pydantic's list of errors, as Python prints it.
      .replace(
        /['"]loc['"]: [([]([^)\]]*)[)\]]/g,
        (_, steps: string) => `'${steps.replace(/['" ]/g, "").replaceAll(",", ".")}'`,
      )
      .replace(/['"]type['"]: ['"]([\w.]+)['"],|['"]msg['"]:/g, "$1")
      .replace(/(['"]input['"]:|\binput_value=|\brequest body:).*/is, "");
    this.words = `${failure.param ? `'${failure.param}' ` : ""}${said}`.toLowerCase();
  }

  /** As it was sent. It is parsed only if a rule asks for it. */
  get body(): Fields {
    this.#body ??= JSON.parse(String(writeJson(this.encoded.body))) as Fields;
    return this.#body;
  }

  says(...patterns: RegExp[]): boolean {
    return patterns.every((pattern) => pattern.test(this.words));
  }

  /** `top_k` may be written `topK`, `top-k` or "top k". */
  mention(name: string): Mention | undefined {
    const parts = name
      .split(/[^a-zA-Z\d$]+|(?<=[a-z])(?=[A-Z])/)
      .map((part) => part.toLowerCase().replaceAll("$", "\\$"));
    const found = [...this.words.matchAll(new RegExp(`(?<![\\w$-])${parts.join("[_ -]?")}(?![\\w-])`, "g"))];
    const mentions = found.map(({ index: at, 0: text }) => {
      const [before, after] = [this.words.slice(Math.max(0, at - 2), at), this.words.slice(at + text.length)];
      return { at, isMarked: parts.length > 1 || /(['"`[/“]|\S\.|: |：)$/.test(before) || /^(:|\.\w|\[)/.test(after) };
    });
    return mentions.find(({ isMarked }) => isMarked) ?? mentions[0];
  }

  /** The whole numbers that it states, apart from those in names and versions. */
  get numbers(): number[] {
    const found = this.words.match(/(?<![\w.-])\d{1,3}(?:,\d{3})+(?!\d)|(?<![\w.-])\d+(?![\w-]|\.\d)/g) ?? [];
    return found.map((number) => Number(number.replaceAll(",", "")));
  }
}

/** How servers say that they do not take something at all. */
export const NOT_TAKEN =
  /unsupported|unknown|unrecogni[sz]ed|unexpected|extra|deprecated|incompatible|disallowed|forbid|cannot (be|both|find)|no endpoints|(not|n't|no longer) (\w+ ){0,2}(support|allow|permit|accept|enabled|available|implement|recogni|understood|defined)|不支持|未知/;
