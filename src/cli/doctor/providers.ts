import { PRESETS } from "../../config/presets.ts";
import type { Config, ProviderConfig } from "../../config/schema.ts";
import { FailureError } from "../../conversation/failure.ts";
import type { Credential } from "../../providers/credentials.ts";
import { KeySources } from "../../providers/key-sources/key-sources.ts";
import { createTransport, type Transport } from "../../providers/transport.ts";
import { listUpstreamModels } from "../../providers/upstream-models.ts";
import { vendorOf } from "../../providers/vendors.ts";
import type { ProviderStatus } from "../../routing/status.ts";
import type { GatewayClient } from "../gateway-client.ts";
import { readProviders, troublesOf } from "../provider-status.ts";
import { type Finding, fault, messageOf, note, ok, type Verdict } from "./finding.ts";
import { checkModels } from "./models.ts";

/** Asks each provider for its models, once with each key. That costs nothing, and proves the address and the key. */
export async function checkProviders(
  config: Config,
  gateway: GatewayClient | undefined,
  signal: AbortSignal,
): Promise<Finding[]> {
  const providers = [...config.providers.values()];
  if (providers.length === 0) return [{ subject: "providers", ...fault("There are none.", "Run `throughline init`.") }];
  const transport = createTransport();
  // If the gateway cannot say, its own check shows why.
  const reports = gateway && readProviders(gateway, signal).catch(() => []);
  const findings = await Promise.all(
    providers.map(async (provider) => {
      const listed = new Set<string>();
      const probed = provider.unusable ? [] : await probeKeys(transport, provider, listed, signal);
      const isUp = probed.some(({ state }) => state !== "fault");
      const models = isUp ? await checkModels(config, provider, [...listed], transport) : [];
      const report = (await reports)?.find(({ name }) => name === provider.name);
      const verdicts = [...probed, ...models, ...checkStanding(provider, report)];
      return verdicts.map((verdict) => ({ subject: `provider ${provider.name}`, ...verdict }));
    }),
  );
  await transport.close();
  return findings.flat();
}

/** A running gateway has the environment that it was started in, which need not be this shell's. */
function checkStanding({ unusable }: ProviderConfig, report: ProviderStatus | undefined): Verdict[] {
  if (report?.unusable) return [fault(report.unusable, "Set it, then `throughline stop` and start the gateway again.")];
  if (unusable && report) return [note("The gateway has its key, but this shell does not, so it was not tried.")];
  if (unusable) return [fault(unusable, "Set it, or write the value into the config.")];
  if (!report) return [];
  const needsLogin = report.accounts.some(({ state }) => state === "needs_login");
  const troubles = troublesOf(report);
  const fix = "See `throughline accounts --help`.";
  return troubles.length === 0 ? [] : [(needsLogin ? fault : note)(troubles.join("\n"), fix)];
}

/** Adds the names that the provider gives to `listed`. */
async function probeKeys(
  transport: Transport,
  provider: ProviderConfig,
  listed: Set<string>,
  signal: AbortSignal,
): Promise<Verdict[]> {
  const minted = await mint(provider, signal);
  if (minted && "state" in minted) return [minted];
  if (vendorOf(provider).modelsPath === undefined) {
    const held = minted ? "Signed in. " : "";
    return [
      note(
        `${held}It has no list of models, so its address is unproven.`,
        `Try \`throughline probe ${provider.name}/MODEL\`.`,
      ),
    ];
  }
  const keys = provider.apiKeys.length > 0 ? provider.apiKeys : [minted];
  return Promise.all(
    keys.map(async (key, index) => {
      const verdict = await listUpstreamModels(transport, provider, key, signal).then(
        (models) => {
          for (const { id } of models) listed.add(id);
          return ok(`Answers, and lists ${models.length} ${models.length === 1 ? "model" : "models"}.`);
        },
        (error) => judgeFailure(provider, error),
      );
      return keys.length > 1 ? { ...verdict, message: `Key ${index + 1}: ${verdict.message}` } : verdict;
    }),
  );
}

/** Only here, on the user's own terminal, are a program's or a library's words shown. */
async function mint(provider: ProviderConfig, signal: AbortSignal): Promise<Credential | Verdict | undefined> {
  if (provider.keySource === undefined) return undefined;
  const sources = new KeySources();
  try {
    return await sources.credential(provider, provider.keySource, signal);
  } catch (error) {
    if (signal.aborted) return fault("No credential came in time.", "Sign in, or run its `apiKeyCommand` by hand.");
    const { cause } = error as Error;
    return fault(
      messageOf(error),
      cause === undefined ? "Run it by hand." : `It says: ${messageOf(cause).slice(0, 500)}`,
    );
  } finally {
    sources.close();
  }
}

function judgeFailure({ auth, models, preset, baseUrl }: ProviderConfig, error: unknown): Verdict {
  const message = messageOf(error);
  switch (error instanceof FailureError ? error.failure.kind : undefined) {
    case "unauthenticated":
    case "forbidden":
      if (auth === "keys") return fault(message, "Check that the key is whole, current and meant for this address.");
      if (auth === "none") return fault(message, "Give it an `apiKey` in the config.");
      return ok("Reachable. It takes a login, which only a real turn can try.");
    case "not_found":
    case "malformed_reply":
      if (models.size > 0 || (preset && PRESETS[preset].kind === "plan" && PRESETS[preset].baseUrl === baseUrl))
        return note("Reachable. It lists no models, so its address and key are unproven.");
      return fault(message, "Check `baseUrl`, above all its /v1. If the server has no list, name its `models`.");
    case "unreachable":
    case "timeout":
    case "cut":
      return fault(message, "Check `baseUrl`, that the server is up, and HTTPS_PROXY if your network needs one.");
    default:
      return fault(message, "The fault is on the provider's side. Try again later.");
  }
}
