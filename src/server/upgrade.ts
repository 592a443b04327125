import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { FailureError } from "../conversation/failure.ts";
import { mintToken } from "../conversation/tokens.ts";
import { pathOf, takeLaunch } from "./dispatch.ts";
import { forStranger, reportFailure } from "./failures.ts";
import { encodePlainFailure } from "./reply.ts";
import type { Services } from "./services.ts";

/** Answers a request for a WebSocket. */
export async function upgrade(services: Services, request: IncomingMessage, socket: Duplex, head: Buffer) {
  // Node has taken its own listener off, and an unheard error would end the process.
  socket.on("error", () => {});
  try {
    const launch = takeLaunch(request);
    await services.access.identify(request.headers);
    if (pathOf(request) !== "/v1/responses") {
      throw new FailureError({ kind: "not_found", message: "Only /v1/responses takes a WebSocket." });
    }
    (await import("./responses/sockets.ts")).acceptSocket(services, request, socket, head, launch);
  } catch (error) {
    refuse(socket, encodePlainFailure(forStranger(services, reportFailure(services, mintToken(), error))));
  }
}

function refuse(socket: Duplex, { status, headers, body }: ReturnType<typeof encodePlainFailure>): void {
  const all = { ...headers, connection: "close", "content-type": "application/json" };
  const lines = Object.entries({ ...all, "content-length": Buffer.byteLength(body) }).map((pair) => pair.join(": "));
  socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join("\r\n")}\r\n\r\n${body}`, () =>
    socket.destroy(),
  );
}
