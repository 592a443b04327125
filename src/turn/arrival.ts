import type { Config } from "../config/schema.ts";
import type { History } from "../continuity/keys.ts";
import { openingTexts, projectOf } from "../continuity/thread-id.ts";
import type { Arrival, Filing } from "../continuity/threads.ts";
import type { ClientRequest } from "../conversation/request.ts";
import { withoutBoilerplate } from "../memory/boilerplate.ts";
import { redactSecrets } from "../memory/redact.ts";
import type { RouteQuery } from "../routing/query.ts";
import { toolsForNewThread } from "../tools/offer.ts";
import type { TurnInput } from "./ports.ts";

// What a request says to the two layers that place it: threads, and routing.

const TITLE_LENGTH = 200;
/** Redaction must see a secret whole, so it gets more than the title will hold. */
const REDACTED_LENGTH = 8_000;

type Request = Pick<TurnInput, "caller" | "client">;

export function arrivalOf({ caller, client }: Request, config: Config, signal: AbortSignal): Arrival {
  const { tenant, headers } = caller;
  const filing = filingOf({ caller, client });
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

function filingOf({ caller, client }: Request): Filing {
  const own = () => projectOf(caller.headers, client.hints, caller.keyId === undefined);
  return {
    ofNew: (parent) => ({ project: own() ?? parent?.project ?? null, keyId: caller.keyId ?? "" }),
    ofKnown: ({ project, keyId }) => ({ project: project ?? own(), keyId }),
  };
}

export function routeQueryOf({ caller, client }: Request) {
  const { model, protocol, hints } = client;
  return { ...caller, model, protocol, role: roleOf(client), loginAccount: hints.account };
}

function roleOf({ hints }: ClientRequest): RouteQuery["role"] {
  if (hints.purpose === "side") return hints.job === undefined ? "side" : "main";
  return hints.agent === undefined ? "main" : "subagent";
}

function titleOf(history: History): string | undefined {
  for (const text of openingTexts(history)) {
    const own = withoutBoilerplate(text).trim();
    if (own !== "") return redactSecrets(own.slice(0, REDACTED_LENGTH)).slice(0, TITLE_LENGTH);
  }
  return undefined;
}
