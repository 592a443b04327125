import { type Home, openHome } from "../../config/home.ts";
import type { Standing } from "../../server/api/me.ts";
import { GatewayApi, type GatewayClient, GatewayRefusal } from "../gateway-client.ts";
import { ensureGateway } from "../gateway-process.ts";
import { apiOf, type Remote, readRemote } from "../remote/record.ts";
import { KEY_VARIABLE } from "./agent.ts";

/** The gateway that an agent is to use, asked with the credential that the agent will have. */
export interface Reached {
  api: GatewayApi;
  standing: Standing;
  key?: string;
  /** One or the other. */
  own?: GatewayClient;
  remote?: Remote;
}

/** The connected gateway, else this home's own, started if need be. It fails here, where the agent would only retry. */
export async function reachGateway(home: Home = openHome()): Promise<Reached> {
  const remote = readRemote(home);
  if (remote) return { api: apiOf(remote), standing: await readStanding(apiOf(remote)), key: remote.key, remote };

  const own = await ensureGateway(home);
  const key = process.env[KEY_VARIABLE]?.trim() || undefined;
  const api = key === undefined ? own : new GatewayApi(own.url, () => key);
  const standing = await readStanding(api).catch((error) => {
    const isKeyAtFault = key !== undefined && error instanceof GatewayRefusal && error.status === 401;
    throw isKeyAtFault ? new Error(`${error.message} Check ${KEY_VARIABLE}.`) : error;
  });
  if (standing.needsKey && key === undefined) {
    throw new Error(
      `The gateway needs a client key. Set ${KEY_VARIABLE} to one; \`throughline keys create\` makes it.`,
    );
  }
  return { api, standing, key, own };
}

export async function readStanding(api: GatewayApi): Promise<Standing> {
  try {
    return await api.get<Standing>("/api/me");
  } catch (error) {
    // A gateway without this route tells a client key that it needs the admin token.
    if (!(error instanceof GatewayRefusal && (error.status === 404 || /needs the admin token/.test(error.message))))
      throw error;
    throw new Error(
      `The gateway at ${api.url} is older than this command. Stop it, and start this version in its place.`,
    );
  }
}
