import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import type { Launch } from "../../config/launch.ts";
import { FailureError } from "../../conversation/failure.ts";
import { memoize } from "../../memo/memoize.ts";
import { MAX_BODY_BYTES } from "../body/limit.ts";
import type { Services } from "../services.ts";
import { Connection } from "./connection.ts";
import { RecentResponses } from "./recent.ts";

const MAX_SOCKETS = 4096;

/** Compression is declined: messages after the first are small, and each socket would hold a zlib context. */
const socketsOf = memoize((_: Services) => ({
  server: new WebSocketServer({ noServer: true, maxPayload: MAX_BODY_BYTES, perMessageDeflate: false }),
  recent: new RecentResponses(),
}));

/** Completes the handshake of a caller who may use the gateway, or throws the failure to answer with. */
export function acceptSocket(
  services: Services,
  request: IncomingMessage,
  socket: Duplex,
  head: Buffer,
  launch: Launch,
): void {
  const { server, recent } = socketsOf(services);
  services.capacity.checkOpen();
  if (server.clients.size >= MAX_SOCKETS) {
    const message = "The gateway holds as many sockets as it may. Try again.";
    throw new FailureError({ kind: "unavailable", code: "at_capacity", message, retryAfterMs: 1000 });
  }
  const identify = () => services.access.identify(request.headers, launch);
  server.handleUpgrade(request, socket, head, (client) => new Connection(client, { services, recent, identify }));
}
