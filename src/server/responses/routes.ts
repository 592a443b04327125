import { compactClient, responsesClient } from "../../protocols/responses/client.ts";
import type { TurnInput } from "../../turn/ports.ts";
import { Json } from "../../wire/json.ts";
import type { Exchange } from "../exchange.ts";
import { serveTurn } from "../inference.ts";
import { respond, respondJson } from "../reply.ts";
import { expandRequest } from "./history.ts";
import { claimId, deleteResponse, readResponse, saveResponse, wantsStoring } from "./stored.ts";

export function createResponse(exchange: Exchange): Promise<void> {
  const { services, caller } = exchange;
  const codec = responsesClient;
  return serveTurn(exchange, codec, async (body, claim) => {
    const stored = wantsStoring(body);
    const { client, input, whole } = await expandRequest(services, { caller, codec, body, claim });
    const beforeEnd: TurnInput["beforeEnd"] = ({ body: reply, thread, epoch }) =>
      saveResponse(services, { tenant: caller.tenant, thread, epoch, input, response: Json.parse(reply) });
    const isIdTaken = async (id: string) => !(await claimId(services, caller.tenant, id));
    return stored ? { client, whole, beforeEnd, isIdTaken } : { client, whole };
  });
}

export function compactResponse(exchange: Exchange): Promise<void> {
  const { services, caller } = exchange;
  const codec = compactClient;
  return serveTurn(exchange, codec, async (body, claim) => {
    const { client, whole } = await expandRequest(services, { caller, codec, body, claim });
    return { client, whole };
  });
}

export async function getStoredResponse({ services, caller, response, path }: Exchange): Promise<void> {
  respond(response, 200, { "cache-control": "no-store" }, await readResponse(services, caller.tenant, idIn(path)));
}

export async function deleteStoredResponse({ services, caller, response, path }: Exchange): Promise<void> {
  const id = idIn(path);
  await deleteResponse(services, caller.tenant, id);
  respondJson(response, { id, object: "response", deleted: true });
}

function idIn(path: string): string {
  const segment = path.slice(path.lastIndexOf("/") + 1);
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
