import { BoundedMap } from "../bounded-map.ts";
import { type Json, objects, present, string } from "../json.ts";
import { openaiRefusal } from "../openai-errors.ts";
import type { Answer, Context, Generation, Request } from "../protocol.ts";
import { promptSegments, totalTokens } from "../usage.ts";
import { checkItems, checkParameters, isFromModel, refusePrivateFields, typeOf } from "./check.ts";
import { InputReader } from "./read.ts";
import { type Manner, ResponsesWriter } from "./write.ts";

type Style = Partial<Pick<Manner, "emptyOutput" | "preamble">>;

/** `/responses` and `/responses/compact`, as the API and the Codex backend share them. */
export class ResponsesEndpoint {
  readonly #context: Context;
  /** What `store` keeps: a response's whole history, or one item, by account and id. */
  readonly #stored = new BoundedMap<string, Json[]>(5000);
  /** The reasoning item that each later item of a reply came with. */
  readonly #reasoningOf = new BoundedMap<unknown, unknown>(100_000);

  constructor(context: Context) {
    this.#context = context;
  }

  respond(request: Request, style: Style = {}): Generation {
    const { body, account } = request;
    const { items, prompt, presented } = this.#read(request);
    const manner = {
      compaction: prompt.compaction ?? false,
      emptyOutput: false,
      preamble: [],
      finished: (response: Json) => this.#remember(request, items, response),
      ...style,
    };
    return {
      prompt,
      presented,
      stream: body.stream === true,
      thinks: true,
      scope: `${account} ${prompt.model}`,
      writer: (state) => new ResponsesWriter(this.#context, request, state, manner),
    };
  }

  compact(request: Request): Generation {
    const { items, prompt, presented } = this.#read(request);
    const manner = { compaction: true, emptyOutput: false, preamble: [], finished: () => {} };
    const kept = items.filter((item) => item.role === "user").map((item) => ({ type: "message", ...item }));
    return {
      prompt: { ...prompt, compaction: true },
      presented,
      stream: false,
      thinks: false,
      scope: `${request.account} ${prompt.model}`,
      writer: (state) => {
        const writer = new ResponsesWriter(this.#context, request, state, manner);
        return {
          open: () => writer.open(),
          item: (output) => writer.item(output),
          close: (stop, usage) => writer.close(stop, usage),
          fail: (error) => writer.fail(error),
          body() {
            const { id, created_at, output, usage } = writer.body();
            return { id, object: "response.compaction", created_at, output: [...kept, ...objects(output)], usage };
          },
        };
      },
    };
  }

  count(request: Request): Answer {
    const stray = ["stream", "store", "include", "max_output_tokens"].find((name) => name in request.body);
    if (stray) throw openaiRefusal(`Unknown parameter: '${stray}'.`, stray, "unknown_parameter");
    const input_tokens = totalTokens(promptSegments(this.#read(request).prompt));
    return { status: 200, body: { object: "response.input_tokens", input_tokens } };
  }

  #read(request: Request) {
    const { rules } = this.#context;
    checkParameters(request.body, rules);
    const { input } = request.body;
    const own = typeof input === "string" ? [{ role: "user", content: input }] : objects(input);
    const items = [...this.#parent(request), ...own.map((item) => this.#resolve(request, item))];
    const reader = new InputReader(this.#context, request);
    const prompt = reader.read(items);
    checkItems(items, request.body, rules);
    if (this.#context.options.flavour === "azure") refusePrivateFields(items);
    if (rules.itemNeedsReasoning) this.#checkCompanions(items);
    return { items, prompt, presented: reader.presented };
  }

  #parent({ body, account }: Request): Json[] {
    const id = body.previous_response_id;
    if (!present(id)) return [];
    const history = this.#stored.get(`${account} ${id}`);
    if (history) return history;
    const message = `Previous response with id '${id}' not found.`;
    throw openaiRefusal(message, "previous_response_id", "previous_response_not_found");
  }

  /** A reasoning id with no blob is a reference too. */
  #resolve({ body, account }: Request, item: Json): Json {
    const bare = item.type === "reasoning" && item.id && !item.encrypted_content;
    if (!bare && typeOf(item) !== "item_reference") return item;
    const stored = this.#stored.get(`${account} ${item.id}`)?.[0];
    if (stored) return stored;
    const hint = body.store === false ? " Items are not persisted when `store` is set to false." : "";
    throw openaiRefusal(`Item with id '${item.id}' not found.${hint}`, "input", undefined, 404);
  }

  #checkCompanions(items: Json[]): void {
    const ids = new Set(items.map((item) => item.id));
    for (const { id, type } of items) {
      const needed = this.#reasoningOf.get(id);
      if (!needed || ids.has(needed)) continue;
      const message = `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${needed}'.`;
      throw openaiRefusal(message, "input");
    }
  }

  #remember({ body, account }: Request, input: Json[], response: Json): void {
    const output = objects(response.output);
    output.forEach((item, at) => {
      const before = output[at - 1];
      if (before?.type === "reasoning" && isFromModel(item)) this.#reasoningOf.set(item.id, before.id);
    });
    if (body.store === false) return;
    for (const item of output) this.#stored.set(`${account} ${item.id}`, [item]);
    const history = [...input.filter((item) => item.type !== "compaction_trigger"), ...output];
    this.#stored.set(`${account} ${string(response.id)}`, history);
  }
}
