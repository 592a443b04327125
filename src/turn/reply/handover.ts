import type { Entry } from "../../continuity/entry.ts";
import type { Draft } from "../../continuity/splices.ts";
import type { ContentEvent, ItemEnd, LateReasoning } from "../../conversation/events.ts";
import type { Issuer } from "../../conversation/issuer.ts";
import type { ClientProtocol, OutputItem, ToolCall } from "../../conversation/items.ts";
import { handleOf, mintToken } from "../../conversation/tokens.ts";
import type { Toolbox } from "../../protocols/toolbox.ts";
import { TRAITS } from "../../protocols/traits.ts";
import type { Trail } from "./trail.ts";

export interface Source {
  readonly issuer: Issuer;
  /** Absent if the target speaks the client's protocol. */
  readonly toolbox?: Toolbox;
  /** The history's opening, if the target binds its reasoning to the history. */
  readonly opening?: string;
  /** The splice that a call goes into, if it is the gateway's to answer. */
  hiddenIn(call: ToolCall): Draft | undefined;
}

/** How an item reaches the client: delta by delta, in one piece at its end, or not at all. */
type Passage = { readonly token: string; readonly mode: "streamed" | "whole" | "hidden" };

/**
 * Turns one attempt's events into the client's, and tells the trail what each finished item holds. A value in the client's
 * own protocol passes as it is. Any other stays with us, to be found again by a handle or a call id of ours.
 */
export class Handover {
  /** The items that have ended, in the form that the client will resend, with their keys. */
  readonly finished: { readonly item: OutputItem; readonly key: string }[] = [];
  readonly #trail: Trail;
  readonly #source: Source;
  readonly #relays: boolean;
  /** The keys of the reasoning items that have ended, by their index. */
  readonly #reasoning = new Map<number | undefined, string>();
  readonly #passages = new Map<number, Passage>();

  constructor(trail: Trail, client: ClientProtocol, source: Source) {
    this.#trail = trail;
    this.#source = source;
    this.#relays = source.issuer.protocol === client;
    trail.beginAttempt();
  }

  translate(event: ContentEvent, out: ContentEvent[]): void {
    if (event.type === "item_end") {
      this.#end(event, out);
    } else if (event.type === "item_start") {
      const passage = { token: mintToken(), mode: this.#modeOf(event.item) };
      this.#passages.set(event.index, passage);
      if (passage.mode !== "streamed") return;
      out.push(this.#relays ? event : { ...event, item: this.#shown(event.item, passage.token) });
    } else if (event.index === undefined || this.#passages.get(event.index)?.mode === "streamed") {
      out.push(event);
    }
  }

  /** The client has had all that it will get, so this is stored whole, to be put back before its text. */
  keepLate({ index, item }: LateReasoning): void {
    this.#trail.addLateLead(this.#reasoning.get(index) ?? mintToken(), { issuer: this.#source.issuer, item });
  }

  #modeOf(item: OutputItem): Passage["mode"] {
    if (item.type !== "tool_call") {
      return this.#relays || (item.type !== "unknown" && item.type !== "compaction") ? "streamed" : "hidden";
    }
    if (this.#source.hiddenIn(item)) return "hidden";
    // Where clients drop reasoning, only the call's id leads back to it. And Claude Code loses a call whose id it has seen.
    const { dropsReasoning } = TRAITS[this.#source.issuer.protocol];
    const needsOurId = !this.#relays || dropsReasoning || this.#trail.hasCall(item.callId);
    return needsOurId ? "whole" : "streamed";
  }

  #end(event: ItemEnd, out: ContentEvent[]): void {
    const { index, item: issued } = event;
    const { token, mode } = this.#passages.get(index) ?? { token: mintToken(), mode: "hidden" };
    const { issuer } = this.#source;
    if (this.#relays && mode === "streamed") {
      // Reasoning that the client will drop is stored, although it is in the client's own protocol.
      const kept = issued.type === "reasoning" && TRAITS[issuer.protocol].dropsReasoning;
      const key = this.#trail.add(
        issued,
        { issuer, item: kept ? issued : undefined, opening: this.#openingFor(issued) },
        { token: kept ? token : undefined },
      );
      if (issued.type === "reasoning") this.#reasoning.set(index, key);
      this.finished.push({ item: issued, key });
      out.push(event);
      return;
    }

    const item = this.#shown(issued, token);
    const draft = issued.type === "tool_call" ? this.#source.hiddenIn(issued) : undefined;
    const entry = this.#entryOf(issued);
    if (draft !== undefined) {
      this.#trail.add({ ...item, id: undefined, spliced: true }, entry, { draft });
      return;
    }
    if (issued.type === "compaction") return;
    const isLead = issued.type !== "message" && issued.type !== "tool_call";
    const key = this.#trail.add({ ...item, id: undefined }, entry, { token: isLead ? token : undefined });
    if (issued.type === "reasoning") this.#reasoning.set(index, key);
    if (mode === "hidden") return;
    this.finished.push({ item, key });
    if (mode === "whole") out.push({ type: "item_start", index, item });
    out.push({ type: "item_end", index, item: item.type === "reasoning" ? { ...item, seal: handleOf(token) } : item });
  }

  #shown(issued: OutputItem, token: string): OutputItem {
    switch (issued.type) {
      case "tool_call": {
        const call = this.#source.toolbox?.unflatten(issued) ?? issued;
        return {
          ...call,
          id: token,
          callId: `call_${token}`,
          signature: undefined,
          wire: this.#relays ? call.wire : undefined,
        };
      }
      case "message":
        return { ...issued, id: token, signature: undefined, cited: undefined, wire: undefined };
      case "reasoning":
        return { type: "reasoning", id: token, text: issued.text };
      default:
        return { ...issued, id: token, wire: undefined };
    }
  }

  #entryOf(issued: OutputItem): Entry {
    const { issuer } = this.#source;
    const id = TRAITS[issuer.protocol].hasItemIds ? issued.id : undefined;
    if (issued.type === "message") {
      return { issuer, id, phase: issued.phase, signature: issued.signature, item: issued.cited ? issued : undefined };
    }
    if (issued.type === "tool_call")
      return { issuer, id, callId: issued.callId || undefined, signature: issued.signature };
    return { issuer, item: issued.wire && issued, opening: this.#openingFor(issued) };
  }

  #openingFor(issued: OutputItem): string | undefined {
    return issued.type === "reasoning" ? this.#source.opening : undefined;
  }
}
