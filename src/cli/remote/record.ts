import { join } from "node:path";
import { z } from "zod";
import { type Home, locateHome } from "../../config/home.ts";
import { readFileIfPresent } from "../../config/write-file.ts";
import { GatewayApi } from "../gateway-client.ts";

const Remote = z.object({
  url: z.url({ protocol: /^https?$/ }),
  key: z.string().min(1),
  tenant: z.string(),
  forwardLogin: z.boolean(),
});

/** Someone else's gateway, which `connect` has put in the place of this home's own. */
export type Remote = z.infer<typeof Remote>;

export const remoteFile = (home: Home): string => join(home.dir, "connection.json");

export function readRemote(home: Home = locateHome()): Remote | undefined {
  const text = readFileIfPresent(remoteFile(home));
  try {
    return text === undefined ? undefined : Remote.parse(JSON.parse(text.trim()));
  } catch (cause) {
    throw new Error(`${remoteFile(home)} is damaged. Run \`throughline connect\` again, or with --undo.`, { cause });
  }
}

export const apiOf = ({ url, key }: Pick<Remote, "url" | "key">): GatewayApi => new GatewayApi(url, () => key);
