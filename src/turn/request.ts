import { suspectsOf } from "../continuity/decisions.ts";
import { type History, openingOf } from "../continuity/keys.ts";
import { NO_RETENTION, scopeOf } from "../continuity/policy.ts";
import { Replay } from "../continuity/replay.ts";
import { applySplices, endOf, type Splice } from "../continuity/splices.ts";
import { CONTINUE } from "../continuity/stand-ins.ts";
import { declaredThread } from "../continuity/thread-id.ts";
import type { Failure } from "../conversation/failure.ts";
import { nameOf } from "../conversation/issuer.ts";
import { type Item, isFromModel } from "../conversation/items.ts";
import type { FunctionTool } from "../conversation/tools.ts";
import { type Prepared, Unsuitable } from "../model/call.ts";
import { adapt } from "../protocols/adapt.ts";
import { arrange } from "../protocols/arrange.ts";
import type { UpstreamCodec } from "../protocols/codec.ts";
import type { Toolbox } from "../protocols/toolbox.ts";
import { TRAITS } from "../protocols/traits.ts";
import type { Target } from "../providers/target.ts";
import { offersTools } from "../tools/offer.ts";
import { withOneSearch } from "../tools/search.ts";
import { digest } from "../wire/digest.ts";
import type { TurnContext } from "./context.ts";

/** A turn's history as one target may have it. */
export interface Fitted {
  /** With the proposed splices in it. */
  readonly history: History;
  readonly replay: Replay;
  /** Set if the target gets other items than the replay's: descriptions in place of images. */
  readonly items?: readonly Item[];
  readonly proposed: ProposedChanges;
}

/** What the thread should remember if this request is the one that gets answered, and otherwise must not. */
export interface ProposedChanges {
  /** What was added for this target's sake. */
  readonly splices: readonly Splice[];
  /** The files that no account has accepted yet. */
  readonly newFiles: readonly string[];
  /** The values that went out stripped, and must stay so. */
  readonly withheld: readonly string[];
}

export interface TurnRequest extends Prepared, Pick<Fitted, "history" | "proposed"> {
  /** Absent if the target gets the client's tools as they are. */
  readonly toolbox?: Toolbox;
}

/** Keeps, restores or strips each opaque value for one target. It changes nothing, and throws if the target won't do. */
export function fitHistory(context: TurnContext, target: Target, given: History): Fitted {
  const { input, transaction, config } = context;
  const { issuer, native } = target;
  const { protocol, hints, request } = input.client;
  const codec = context.calls.mending.codecFor(target);
  const retention = TRAITS[protocol].followsRetention ? config.nativeReasoningRetention : NO_RETENTION;
  const circumstances = {
    headers: input.caller.headers,
    clientProtocol: protocol,
    ledger: transaction.snapshot(),
    recipient: { issuer, native, retention },
    withheld: transaction.withheldFrom(scopeOf(issuer)),
    unbound: hints.purpose !== "turn" && protocol !== issuer.protocol && !offersTools(request),
    takesUnknown: codec.capabilities.takesUnknownReasoning,
  };
  const asGiven = new Replay({ ...circumstances, history: given });
  const splices = nudgeFor(context, codec, asGiven.items);
  const history = applySplices(given, splices);
  const replay = splices.length === 0 ? asGiven : new Replay({ ...circumstances, history });
  const objection = objectionTo(context, target, replay);
  if (objection !== undefined) throw new Unsuitable(objection);
  const { newFiles, toWithhold } = replay.decisions;
  return { history, replay, proposed: { splices, newFiles, withheld: toWithhold } };
}

/** From a fitted history to the bytes for its target: calls are paired with results, and tools are flattened. */
export function encodeRequest(
  context: TurnContext,
  target: Target,
  { history, replay, proposed, items = replay.items }: Fitted,
  gatewayTools: readonly FunctionTool[] | undefined,
): TurnRequest {
  const { client } = context.input;
  const { issuer } = target;
  const codec = context.calls.mending.codecFor(target);
  const ownProtocol = codec.protocol === client.protocol;
  const { request: asked, added } = withOneSearch(client.request, gatewayTools, codec.capabilities);
  const { settings } = asked;
  // Where the provider holds the conversation, it also holds the calls that the results here answer.
  const isHeld = client.held?.after !== undefined || client.essential.includes("conversation");
  const { request, toolbox, losses } = adapt(
    {
      ...asked,
      items: isHeld ? items : arrange(items, { ownProtocol, issuedCallIds: replay.issuedCallIds }),
      settings: { ...settings, cacheKey: settings.cacheKey ?? cacheKeyOf(context) },
    },
    codec,
    added,
  );
  const encoded = codec.encode(request, ownProtocol ? replay.headers : {});
  const untranslated = ownProtocol ? [] : client.untranslated.map((name) => `parameter:${name}`);
  return {
    request,
    encoded,
    toolbox,
    history,
    proposed,
    headers: replay.headers,
    losses: [...new Set([...untranslated, ...losses, ...encoded.losses])],
    decisions: replay.decisions.records(),
    async withholdSuspects(failure) {
      const suspects = suspectsOf(replay.decisions.sent, encoded.locate?.(failure));
      if (suspects.length === 0) return false;
      // A side request has its own instructions and tools. What is refused under those may be valid in the thread.
      await context.transaction.withholdRefused(scopeOf(issuer), suspects, { forGood: context.run !== undefined });
      return true;
    },
  };
}

/**
 * After a cut stream a history can end in the model's own text, which some models refuse to go on from. It goes by the
 * replayed items, in which a search that the target did not run has become such text.
 */
function nudgeFor(
  { input, transaction, history: own }: TurnContext,
  codec: UpstreamCodec,
  replayed: readonly Item[],
): Splice[] {
  const isLeftOut = ({ type, wire }: Item) =>
    type === "reasoning" || ((type === "search" || type === "unknown") && wire?.protocol !== codec.protocol);
  const last = replayed.findLast((item) => !isLeftOut(item));
  if (last?.type !== "message" || !isFromModel(last) || codec.capabilities.prefill) return [];
  const end = endOf(own);
  const key = own.keys[end] ?? "";
  // Text that no model wrote is a prefill. One in the target's own protocol is between the client and the provider.
  const isPrefill = own.items[end]?.type !== "search" && transaction.get(key) === undefined;
  if (isPrefill && codec.protocol === input.client.protocol) return [];
  const insertions = [{ anchor: { key, side: "after" }, items: [{ ...CONTINUE, spliced: true }] }] as const;
  return [{ id: `nudge.${digest(key)}`, kind: "nudge", state: "committed", origin: null, insertions }];
}

/** Why a target could not give a right answer, if it could not. */
function objectionTo({ input }: TurnContext, { issuer }: Target, replay: Replay): Failure | undefined {
  const name = nameOf(issuer);
  const [param] = issuer.protocol === input.client.protocol ? [] : input.client.essential;
  if (param !== undefined) {
    return {
      kind: "invalid_request",
      param,
      message: `'${param}' cannot be carried to ${name}, and the answer depends on it.`,
    };
  }
  if (!replay.lacksFile) return undefined;
  return {
    kind: "invalid_request",
    code: "file_not_available",
    message:
      `The conversation names an uploaded file that belongs to another provider or account than ${name}. ` +
      "Go back to the model that it was uploaded for, or send the file's content in place of its id.",
  };
}

/** An id of our own making is new for each request that joins no thread, and would keep it from a warm cache. */
function cacheKeyOf({ input, transaction, history }: TurnContext): string {
  const { tenant, thread } = transaction.key;
  const isNamed = declaredThread(input.caller.headers, input.client.hints) !== undefined;
  return digest(`${tenant}\n${isNamed ? thread : openingOf(history)}`);
}
