import type { Gateway, GatewayOptions } from "./server/gateway.ts";

export type { Gateway, GatewayOptions };

/** Starts a gateway, and resolves once it listens. It handles no signals: that is left to its host. */
export async function createGateway(options: GatewayOptions = {}): Promise<Gateway> {
  const { startNode } = await import("./server/node.ts");
  const { url, close } = await startNode(options);
  return { url, close };
}
