import type { ContentEvent, End, Failed, Start } from "../../conversation/events.ts";
import type { Item } from "../../conversation/items.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import { Json } from "../../wire/json.ts";
import { type Writable, writeJson } from "../../wire/json-write.ts";
import type { ReplyWriter } from "../codec.ts";
import { membersOf } from "../members.ts";
import { buildItem } from "./build.ts";
import { writeUsage } from "./usage.ts";

/** The reply of `/responses/compact`, which is never streamed: the user's messages, then one compaction item. */
export class CompactWriter implements ReplyWriter {
  readonly #request: ClientRequest;
  readonly #reply: { token: string; now: number };
  readonly #compactions: Writable[] = [];
  #end: End | undefined;

  constructor(request: ClientRequest, reply: { token: string; now: number }) {
    this.#request = request;
    this.#reply = reply;
  }

  write(event: Start | ContentEvent | End | Failed): void {
    if (event.type === "end") this.#end = event;
    if (event.type !== "item_end" || event.item.type !== "compaction") return;
    const { id = this.#reply.token, seal } = event.item;
    const relayed = event.frame && Json.parse(event.frame.data).get("item");
    this.#compactions.push(relayed ?? { id: `cmp_${id}`, type: "compaction", encrypted_content: seal });
  }

  keepAlive(): void {}

  body(): string {
    const theirs = this.#end?.frame && Json.parse(this.#end.frame.data);
    if (theirs?.get("output") !== undefined) return theirs.toString();
    return writeJson({
      id: `resp_${this.#reply.token}`,
      object: "response.compaction",
      created_at: Math.floor(this.#reply.now / 1000),
      output: [...this.#request.request.items.flatMap(keptMessage), ...this.#compactions],
      usage: writeUsage(this.#end?.usage),
    }).toString();
  }
}

function keptMessage(item: Item): Writable[] {
  if (item.type !== "message" || item.role !== "user") return [];
  const members = membersOf(item.wire?.json);
  const isWhole = members?.content instanceof Json && members.content.kind === "array";
  const message = isWhole ? { type: "message", ...members } : buildItem(item, []);
  return message === undefined ? [] : [message];
}
