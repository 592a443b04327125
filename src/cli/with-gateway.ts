import { openHome, VERSION } from "../config/home.ts";
import { findGateway, GatewayClient } from "./gateway-client.ts";

/** For a command that calls a model. With no gateway running, one runs in this process until the work is done. */
export async function withGateway<Result>(work: (gateway: GatewayClient) => Promise<Result>): Promise<Result> {
  const home = openHome();
  const running = await findGateway(home);
  if (running) return work(running);
  const node = await (await import("../server/node.ts")).startNode({ home: home.dir, port: 0, background: false });
  try {
    return await work(new GatewayClient(home, { url: node.url, pid: process.pid, version: VERSION }));
  } finally {
    await node.close();
  }
}
