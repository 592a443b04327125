import { once } from "node:events";
import { createServer } from "node:net";
import { VERSION } from "../../config/home.ts";
import { DEFAULT_HOST, DEFAULT_PORT } from "../../server/gateway.ts";
import { type GatewayClient, GatewayRefusal, probeGateway } from "../gateway-client.ts";
import { fault, messageOf, note, ok, type Verdict } from "./finding.ts";

const RESTART = "Run `throughline stop`, and start it again.";

/** A running gateway must be ready and take our token. Otherwise its port must be free. */
export async function checkGateway(gateway: GatewayClient | undefined, signal: AbortSignal): Promise<Verdict> {
  if (!gateway) return checkPort(Number(process.env.THROUGHLINE_PORT || DEFAULT_PORT));
  try {
    await gateway.call("GET", "/readyz", { signal });
    await gateway.call("GET", "/api/status", { signal });
  } catch (error) {
    const fix =
      error instanceof GatewayRefusal && error.status === 401
        ? "Give this shell the THROUGHLINE_HOME and THROUGHLINE_ADMIN_TOKEN that the gateway was started with."
        : "`throughline logs` may say why.";
    return fault(`It runs at ${gateway.url}, but is not usable: ${messageOf(error)}`, fix);
  }
  return gateway.version === VERSION
    ? ok(`Ready at ${gateway.url}.`)
    : note(`The one at ${gateway.url} is version ${gateway.version}, and this command is ${VERSION}.`, RESTART);
}

async function checkPort(port: number): Promise<Verdict> {
  const server = createServer();
  try {
    await once(server.listen(port, DEFAULT_HOST), "listening");
    server.close();
    return note(`Not running, and port ${port} is free.`, "`throughline run` or `throughline serve` starts it.");
  } catch (error) {
    const fix = "Free that port, or choose another with THROUGHLINE_PORT.";
    return (await probeGateway(`http://${DEFAULT_HOST}:${port}`)) === undefined
      ? fault(`It cannot listen on port ${port}: ${messageOf(error)}`, fix)
      : fault(`Port ${port} is taken by the gateway of another THROUGHLINE_HOME.`, fix);
  }
}
