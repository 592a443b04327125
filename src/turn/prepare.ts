import { type History, openingOf } from "../continuity/keys.ts";
import { scopeOf } from "../continuity/policy.ts";
import { Replay } from "../continuity/replay.ts";
import { declaredThread } from "../continuity/thread-id.ts";
import type { Failure } from "../conversation/failure.ts";
import { nameOf } from "../conversation/issuer.ts";
import type { ModelRequest } from "../conversation/request.ts";
import type { FunctionTool } from "../conversation/tools.ts";
import { adapt } from "../protocols/adapt.ts";
import { arrange } from "../protocols/arrange.ts";
import type { EncodedRequest } from "../protocols/codec.ts";
import type { Toolbox } from "../protocols/toolbox.ts";
import type { Target } from "../providers/target.ts";
import { digest } from "../wire/digest.ts";
import type { TurnContext } from "./context.ts";

export interface Prepared {
  readonly request: ModelRequest;
  readonly encoded: EncodedRequest;
  readonly toolbox?: Toolbox;
  readonly losses: readonly string[];
}

export function offersTools({ tools, items }: ModelRequest): boolean {
  return tools.length > 0 || items.some((item) => item.type === "tools");
}

export function replayFor({ input, transaction, config }: TurnContext, target: Target, history: History): Replay {
  const { issuer, native } = target;
  const { protocol, hints, request } = input.client;
  // A Messages client does not know which OpenAI model it talks to, and the switches are not for it.
  const retention =
    protocol === "messages" ? { modelSwitch: false, accountSwitch: false } : config.nativeReasoningRetention;
  return new Replay({
    history,
    headers: input.caller.headers,
    clientProtocol: protocol,
    ledger: transaction,
    recipient: { issuer, native, retention },
    withheld: transaction.withheldFrom(scopeOf(issuer)),
    unbound: hints.purpose !== "turn" && protocol !== issuer.protocol && !offersTools(request),
  });
}

/** Why a target could not give a right answer, if it could not. */
export function objectionTo({ input }: TurnContext, { issuer }: Target, replay: Replay): Failure | undefined {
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

/** From the history that the ledger allows to the bytes for one target. */
export function prepare(
  context: TurnContext,
  { codec }: Target,
  replay: Replay,
  addedTools?: readonly FunctionTool[],
): Prepared {
  const { client } = context.input;
  const ownProtocol = codec.protocol === client.protocol;
  const { settings } = client.request;
  const { request, toolbox, losses } = adapt(
    {
      ...client.request,
      items: arrange(replay.items, { ownProtocol, issuedCallIds: replay.issuedCallIds, basis: replay.basis }),
      settings: { ...settings, cacheKey: settings.cacheKey ?? cacheKeyOf(context) },
    },
    codec,
    addedTools,
  );
  const encoded = codec.encode(request, ownProtocol ? replay.headers : {});
  const untranslated = ownProtocol ? [] : client.untranslated.map((name) => `parameter:${name}`);
  return { request, encoded, toolbox, losses: [...new Set([...untranslated, ...losses, ...encoded.losses])] };
}
