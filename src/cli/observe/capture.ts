import type { CaptureStatus } from "../../server/api/capture.ts";
import type { CapturedReply, CapturedRequest, TurnCapture } from "../../store/records/capture.ts";
import { lastOwnAttempt, type TurnRecord } from "../../store/records/turn.ts";
import { notify, print, printableJson, printJson } from "../output.ts";
import { withApi, withTenantApi } from "../routing/with-api.ts";

const megabytes = (bytes: number) => `${(bytes / 2 ** 20).toLocaleString("en", { maximumFractionDigits: 1 })} MiB`;

export async function capture(action: "on" | "off" | "clear" | undefined, { json }: { json?: boolean }): Promise<void> {
  const status = await withApi((api) => {
    if (action === undefined || action === "clear") return api<CaptureStatus>(action ? "DELETE" : "GET", "/capture");
    return api<CaptureStatus>("PUT", "/capture", { enabled: action === "on" });
  });
  if (json) return printJson(status);
  const { enabled, turns, bytes, maxBytes, maxAgeDays } = status;
  print(
    `Capture is ${enabled ? "on" : "off"}, and holds ${turns.toLocaleString("en")} turn(s) in ${megabytes(bytes)}.`,
  );
  if (enabled) {
    print(
      `Requests and replies are kept for ${maxAgeDays} day(s), up to ${megabytes(maxBytes)}, with credentials redacted.`,
    );
    print("`throughline turns ID --request` and `--reply` print them.");
  } else if (turns > 0) print("Those stay until they expire. `throughline capture clear` removes them now.");
}

export interface CaptureOptions {
  request?: boolean;
  reply?: boolean;
  /** From 1. The client's own request is 0. */
  attempt?: number;
  json?: boolean;
}

/** Bodies go to standard output and all else to standard error, so that a request can be piped into a JSON tool. */
export async function showCapture(id: string | undefined, options: CaptureOptions): Promise<void> {
  if (id === undefined)
    throw new Error("Name a turn: `throughline turns ID --request`. `throughline turns` lists them.");
  const path = `/turns/${encodeURIComponent(id)}`;
  const [turn, { client, attempts }] = await withTenantApi(
    async (api) => [await api<TurnRecord>("GET", path), await api<TurnCapture>("GET", `${path}/capture`)] as const,
  );
  const last = lastOwnAttempt(turn);
  const number = options.attempt ?? (last ? turn.attempts.indexOf(last) + 1 : 0);
  const chosen = number === 0 ? { request: client, reply: null } : attempts[number - 1];
  if (chosen === undefined) throw new Error(`The turn has ${attempts.length} attempt(s).`);
  const title = number === 0 ? "The client's request" : `Attempt ${number} of ${attempts.length}`;
  const request = options.reply && !options.request ? undefined : chosen.request;
  const reply = options.reply ? chosen.reply : undefined;
  if (options.json) return printJson({ request, reply });
  if (request !== undefined) printRequest(title, request);
  if (reply !== undefined) printReply(title, reply);
}

function printRequest(title: string, request: CapturedRequest | null): void {
  if (request === null) throw new Error(`${title} failed before there was a request to send.`);
  notify(request.url ? `${title}: POST ${request.url}` : `${title}:`);
  process.stdout.write(`${printableJson(request.body)}\n`);
}

function printReply(title: string, reply: CapturedReply | null): void {
  if (reply === null) throw new Error(`${title} got no reply from a provider.`);
  notify(`${title}: HTTP ${reply.status}${reply.truncated ? ", with the middle of the reply left out" : ""}`);
  process.stdout.write(`${printableJson(reply.body.replace(/\r\n?/g, "\n").trimEnd())}\n`);
}
