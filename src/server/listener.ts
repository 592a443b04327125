import { once } from "node:events";
import { createServer, IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { Duplex } from "node:stream";
import { errorCode } from "../store/failures.ts";

/** Longer than a load balancer's usual minute, so that it never reuses a connection that we are closing. */
const KEEP_ALIVE_MS = 75_000;
const FLUSH_MS = 5_000;

export interface Handlers {
  request: RequestListener;
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void;
}

export interface Listener {
  readonly url: string;
  /** Drops every connection, which cancels its turn. */
  disconnect(): void;
  /** Stops listening, and closes each connection once what was written to it has gone out. */
  close(): Promise<void>;
}

/** Node takes any `Upgrade` header for a change of protocol. Java's client sends `Upgrade: h2c` with ordinary requests. */
class Request extends IncomingMessage {
  declare wantsUpgrade: boolean;

  get upgrade(): boolean {
    return this.wantsUpgrade && this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(value: boolean) {
    this.wantsUpgrade = value;
  }
}

export async function listen(host: string, port: number, handlers: Handlers): Promise<Listener> {
  const server = createServer(
    { IncomingMessage: Request, keepAliveTimeout: KEEP_ALIVE_MS, maxHeaderSize: 64 * 1024, keepAlive: true },
    handlers.request,
  );
  const sockets = new Set<Socket>();
  server.on("upgrade", handlers.upgrade).on("connection", (socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)));
  });
  await once(server.listen({ host, port, backlog: 4096 }), "listening").catch((cause) => {
    throw new Error(`Cannot listen on ${host}:${port}: ${explain(cause)}`, { cause });
  });
  // Out of file descriptors, a connection cannot be accepted. Those that are open go on.
  server.on("error", () => {});

  const disconnect = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    disconnect,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroySoon();
      const impatience = setTimeout(disconnect, FLUSH_MS);
      await closed;
      clearTimeout(impatience);
    },
  };
}

function explain(error: Error): string {
  if (errorCode(error) !== "EADDRINUSE") return error.message;
  return "the port is in use. `throughline status` shows whether that is a gateway; --port chooses another.";
}
