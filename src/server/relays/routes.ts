import { invalidRequest } from "../../conversation/failure.ts";
import { answerWebCommands } from "../../model/lent/web-commands.ts";
import { responsesClient } from "../../protocols/responses/client.ts";
import { readRelayHints } from "../../protocols/responses/hints.ts";
import { Json } from "../../wire/json.ts";
import { admitted } from "../admission.ts";
import { readChunks, withJoined } from "../body/read.ts";
import type { Exchange, Route } from "../exchange.ts";
import { hangUpOf, respond } from "../reply.ts";
import { type RelayedPath, relay } from "./relay.ts";

/** What Codex calls on its base URL besides `/responses`. Each takes JSON and answers with JSON. */
const RELAYED_PATHS: readonly RelayedPath[] = [
  { path: "/alpha/search", purpose: "search", ability: "Web search", substitute: answerWebCommands },
  { path: "/images/generations", purpose: "side", ability: "Making images", ownModel: true },
  { path: "/images/edits", purpose: "side", ability: "Editing images", ownModel: true },
];

export const RELAY_ROUTES: readonly Route[] = RELAYED_PATHS.map((relayed) => ({
  method: "POST",
  path: `/v1${relayed.path}`,
  codec: responsesClient,
  serve: (exchange: Exchange) => serveRelayed(exchange, relayed),
}));

function serveRelayed(exchange: Exchange, relayed: RelayedPath): Promise<void> {
  const { services, id, caller, request, response } = exchange;
  const signal = hangUpOf(response);
  return admitted(services, exchange, async (claim) => {
    const chunks = await readChunks(request, claim);
    if (request.headers["content-type"]?.startsWith("multipart/")) {
      throw invalidRequest('This path takes JSON, not a form. Send each image as a data URL, in "images".');
    }
    const body = withJoined(chunks, (bytes) => Json.parse(Buffer.from(bytes))).object();
    const { hints, model = body.need("model").string() } = readRelayHints(caller.headers);
    respond(response, 200, {}, await relay(services, relayed, { id, caller, body, hints, model, signal }));
  });
}
