import { removeGatewayRecord, VERSION, writeGatewayRecord } from "../config/home.ts";
import type { ProviderConfig } from "../config/schema.ts";
import { KEY_SOURCES } from "../routing/status.ts";
import { type GatewayNode, type NodeOptions, startNode } from "../server/node.ts";
import { reachableOrigin } from "./gateway-client.ts";
import { tuneHeap } from "./heap.ts";
import { notify, print } from "./output.ts";

const SIGNALS = ["SIGTERM", "SIGINT"] as const;
/** Under `npm start`, one Ctrl-C arrives twice: from the terminal and from npm. */
const SAME_SIGNAL_MS = 500;

/** Runs a gateway until it is told to stop. The first signal lets running turns finish, and a second cancels them. */
export async function serve(options: NodeOptions, describe: (node: GatewayNode) => Promise<string> = banner) {
  tuneHeap();
  const node = await startNode({ echo: (line, level) => level !== "info" && process.stderr.write(line), ...options });
  let firstSignalAt: number | undefined;
  const stop = () => {
    const running = node.services.observer.live().length;
    if (firstSignalAt === undefined && running > 0) notify(`Finishing ${running} turn(s). Ctrl-C again cancels them.`);
    firstSignalAt ??= Date.now();
    node.close({ force: Date.now() - firstSignalAt > SAME_SIGNAL_MS }).catch(() => {});
  };
  for (const signal of SIGNALS) process.on(signal, stop);
  try {
    writeGatewayRecord(node.services.home, node.url);
    print(await describe(node));
    await node.closed;
  } finally {
    await node.close();
    removeGatewayRecord(node.services.home);
    for (const signal of SIGNALS) process.off(signal, stop);
  }
}

async function banner({ url, services: { config, store, home } }: GatewayNode): Promise<string> {
  const { providers, detected } = config.current();
  const origin = reachableOrigin(url);
  const width = Math.max(0, ...Array.from(providers.keys(), (name) => name.length));
  const needsKey = await store.hasKeys();
  return [
    `Throughline ${VERSION} is listening on ${url}`,
    `Store: ${store.location}`,
    "",
    detected ? `Providers, from the environment (${home.configFile} names none):` : "Providers:",
    ...Array.from(providers.values(), (provider) => `  ${provider.name.padEnd(width)}  ${credentialOf(provider)}`),
    "",
    "Point Codex at it:",
    "  throughline run codex      for one run",
    "  throughline setup codex    for every run",
    `  or, in Codex's config.toml: openai_base_url = "${origin}/v1"`,
    `Other clients: OPENAI_BASE_URL=${origin}/v1 or ANTHROPIC_BASE_URL=${origin}`,
    ...(needsKey ? ["Every request needs a client key: see `throughline keys`."] : []),
  ].join("\n");
}

function credentialOf({ auth, apiKeys, keySource, unusable }: ProviderConfig): string {
  if (unusable !== undefined) return `unusable: ${unusable}`;
  switch (auth) {
    case "keys":
      if (keySource) return KEY_SOURCES[keySource.kind];
      return apiKeys.length === 1 ? "an API key" : `${apiKeys.length} API keys`;
    case "forward":
      return "the client's own login";
    case "accounts":
      return "its stored accounts, or else the client's own login";
    case "none":
      return "no key";
  }
}
