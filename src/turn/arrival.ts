import { stripVTControlCharacters } from "node:util";
import type { Config } from "../config/schema.ts";
import type { History } from "../continuity/keys.ts";
import { openingTexts } from "../continuity/thread-id.ts";
import type { Arrival, Joined } from "../continuity/threads.ts";
import type { ClientRequest } from "../conversation/request.ts";
import { withoutBoilerplate } from "../memory/boilerplate.ts";
import { redactSecrets } from "../memory/redact.ts";
import { estimateTokens } from "../protocols/estimate.ts";
import type { RouteQuery } from "../routing/query.ts";
import type { ThreadRecord } from "../store/records/threads.ts";
import type { Store } from "../store/store.ts";
import { toolsForNewThread } from "../tools/offer.ts";
import { filingOf } from "./filing.ts";
import type { TurnInput } from "./ports.ts";

// What a request says to the two layers that place it: threads, and routing.

const TITLE_LENGTH = 200;
/** Redaction must see a secret whole, so it gets more than the title will hold. */
const REDACTED_LENGTH = 8_000;

type Request = Pick<TurnInput, "caller" | "client">;

export function arrivalOf({ caller, client }: Request, config: Config, signal: AbortSignal): Arrival {
  const { tenant, headers } = caller;
  const filing = filingOf(config, caller, client.hints);
  return {
    tenant,
    headers,
    client,
    signal,
    filing,
    launch: caller.launch?.id,
    offer: toolsForNewThread(config),
    title: titleOf,
  };
}

export function routeQueryOf({ caller, client }: Request) {
  const { model, protocol, hints } = client;
  return { ...caller, model, protocol, role: roleOf(client), loginAccount: hints.account };
}

/** What a request's thread adds to the choice of its targets. */
export function threadQueryOf(store: Store, { tenant, id, project, affinity, pin, target, parent }: ThreadRecord) {
  // A sub-agent that has not been answered yet is on its parent's model.
  const threadModel = async () =>
    target ?? (parent === null ? null : (await store.getThread({ tenant, thread: parent }))?.target) ?? undefined;
  return { thread: id, project, affinity, pin, threadModel };
}

export function turnQueryOf(request: Request, { transaction, run }: Joined, store: Store): RouteQuery {
  const { record } = transaction.state;
  const asked = request.client.request;
  return {
    ...routeQueryOf(request),
    ...threadQueryOf(store, record),
    progress: run === undefined ? undefined : { run, items: asked.items.length, target: record.target },
    estimateTokens: () => estimateTokens(asked),
  };
}

function roleOf({ hints }: ClientRequest): RouteQuery["role"] {
  if (hints.purpose === "side") return hints.job === undefined ? "side" : "main";
  return hints.agent === undefined ? "main" : "subagent";
}

function titleOf(history: History): string | undefined {
  for (const text of openingTexts(history)) {
    const own = withoutBoilerplate(text).trim();
    if (own !== "")
      return redactSecrets(stripVTControlCharacters(own.slice(0, REDACTED_LENGTH))).slice(0, TITLE_LENGTH);
  }
  return undefined;
}
