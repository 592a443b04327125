import type { Binding } from "../issuer.ts";
import { digest, type Json, object, objects, string } from "../json.ts";
import type { Context, Presented, Refusal, Request } from "../protocol.ts";
import { essence, isThinking, type Placed, referencesIn, signatureOf, systemBlocks } from "./blocks.ts";
import { badSignature, refusal } from "./errors.ts";
import { traitsOf } from "./models.ts";

type Mark = NonNullable<Binding["prefix"]>;

/** What a thinking block is tied to: the system prompt, the tools, and every block before it. */
export class Prefix {
  readonly #deferred: Json[];
  #mark: Mark;

  constructor(body: Json) {
    const tools = objects(body.tools);
    const loaded = tools.filter((tool) => !tool.defer_loading).map(essence);
    this.#deferred = tools.filter((tool) => tool.defer_loading);
    this.#mark = { content: digest(...systemBlocks(body).map(essence), "tools", ...loaded.sort()), depth: 0 };
  }

  get mark(): Mark {
    return this.#mark;
  }

  add(role: string, block: Json): void {
    const mark = this.#mark;
    if (isThinking(block)) {
      this.#mark = { ...mark, previous: signatureOf(block), depth: mark.depth + 1 };
      return;
    }
    const names = referencesIn(block);
    const loaded = this.#deferred.filter((tool) => names.includes(string(tool.name))).map(essence);
    this.#mark = { ...mark, content: digest(mark.content, role, essence(block), ...loaded.sort()) };
  }

  /** Earlier thinking may be dropped from the front, but not from the middle, and may not be restored. */
  admits(made: Mark): boolean {
    const { content, previous, depth } = this.#mark;
    return made.content === content && (depth === 0 || (made.previous === previous && depth <= made.depth));
  }
}

export interface Verdict {
  /** Stands at the end of the request, ready for the reply's blocks. */
  prefix: Prefix;
  presented: Presented[];
  /** The `input_transformations` that report what was dropped. */
  dropped: Json[];
}

export function verifyThinking({ issuer, tally, rules }: Context, request: Request, blocks: Placed[]): Verdict {
  const { body, account } = request;
  const traits = traitsOf(string(body.model));
  const asksToDrop = object(object(body.thinking).block_binding).prefix_mismatch_behavior === "drop_block";
  const verdict: Verdict = { prefix: new Prefix(body), presented: [], dropped: [] };
  let refused: Refusal | undefined;
  let voided = false;

  function judge({ block, where }: Placed): string | undefined {
    const value = signatureOf(block);
    verdict.presented.push({ value, where });
    const made = issuer.receive(value, `the signature at ${where}`, account);
    if (!made?.prefix) refused ??= badSignature(where);
    else if (made.text !== string(block.thinking)) {
      refused ??= refusal(`${where}: \`thinking\` or \`redacted_thinking\` blocks cannot be modified.`);
    } else if (made.account !== account) return "organization";
    else if (traits.version > 0 && traitsOf(made.model).version > traits.version) return "model";
    else if (traits.bindsToPrefix && (voided || !verdict.prefix.admits(made.prefix))) {
      voided = true;
      if (asksToDrop || !rules.prefixMismatchRefused) return "prefix";
      refused ??= badSignature(where, ". The block is bound to a different conversation.");
    }
    return undefined;
  }

  for (const placed of blocks) {
    const mismatch = isThinking(placed.block) && judge(placed);
    if (mismatch) {
      tally.note("silentDrops", `the thinking at ${placed.where} is bound to another ${mismatch}`);
      verdict.dropped.push({ type: "thinking_dropped", path: placed.where, reason: `${mismatch}_binding_mismatch` });
    }
    verdict.prefix.add(placed.role, placed.block);
  }
  if (!refused) return verdict;
  issuer.excuse(verdict.presented.map(({ value }) => value));
  throw refused;
}
