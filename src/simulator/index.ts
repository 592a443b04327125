import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { anthropicProtocol } from "./anthropic/protocol.ts";
import { chatProtocol } from "./chat/protocol.ts";
import { geminiProtocol } from "./gemini/protocol.ts";
import { Issuer } from "./issuer.ts";
import { Model } from "./model.ts";
import type { Context, Protocol } from "./protocol.ts";
import { chatgptProtocol } from "./responses/chatgpt.ts";
import { type Login, Logins, tokenPath } from "./responses/logins.ts";
import { openaiProtocol } from "./responses/openai.ts";
import { defaultRules } from "./rules.ts";
import { createSimulatorServer } from "./server.ts";
import { Tally } from "./tally.ts";
import type {
  Counts,
  Fault,
  Issued,
  RecordedRequest,
  Reply,
  Script,
  SimulatorOptions,
  SimulatorType,
} from "./types.ts";

export { asksForSummary, defaultScript, typedTexts } from "./default-script.ts";
export type { Login } from "./responses/logins.ts";
export type * from "./types.ts";

export interface Simulator {
  readonly type: SimulatorType;
  /** As a provider's `baseUrl` in the gateway's configuration. */
  readonly baseUrl: string;
  readonly port: number;
  readonly requests: RecordedRequest[];
  readonly counts: Counts;
  readonly refusals: string[];
  /** A line for each refusal, silent drop, dropped reasoning and foreign value. Empty when all is well. */
  readonly problems: string[];
  /** Each opaque value that it has handed out. */
  readonly issued: Issued[];
  /** Answers each request. The default repeats the user's words, fills in an output schema, and calls no tool. */
  script: Script;
  /** Queues replies, which are used ahead of the script. */
  reply(...replies: (Reply | Script)[]): void;
  /** Queues a fault for the next valid generation requests. One that comes before any content uses up no reply. */
  fail(fault: Fault, times?: number): void;
  /** Forgets the queued faults. */
  heal(): void;
  /** Spends an account's quota. A key is an account. */
  exhaust(account: string, resetsInSeconds?: number): void;
  /** Like `exhaust`, with a rate limit. Unlike a spent balance, that names its end on every provider. */
  throttle(account: string, seconds: number): void;
  restore(account: string): void;
  /** The id of a new file that belongs to the account. */
  upload(account: string): string;
  /**
   * `chatgpt`: the `tokens` of a Codex `auth.json`, whose refresh token works once at `tokenUrl`. A negative lifetime
   * gives an access token that has expired.
   */
  login(account: string, lifetimeSeconds?: number): Login;
  /** `chatgpt`: where refresh tokens are spent. */
  readonly tokenUrl: string;
  close(): Promise<void>;
}

const protocols: Record<SimulatorType, (context: Context) => Protocol> = {
  openai: openaiProtocol,
  chatgpt: chatgptProtocol,
  anthropic: anthropicProtocol,
  gemini: geminiProtocol,
  chat: chatProtocol,
};

export async function startSimulator(options: SimulatorOptions): Promise<Simulator> {
  const tally = new Tally();
  const issuer = new Issuer(tally);
  const context = { options, rules: { ...defaultRules, ...options.rules }, issuer, tally };
  const protocol = protocols[options.type](context);
  const model = new Model(context, protocol);
  const logins = new Logins(context);
  const requests: RecordedRequest[] = [];
  const server = createSimulatorServer({ context, protocol, model, logins, requests });
  await once(server.listen(options.port ?? 0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const origin = `http://127.0.0.1:${port}`;

  return {
    type: options.type,
    baseUrl: origin + protocol.basePath,
    tokenUrl: origin + tokenPath,
    port,
    requests,
    counts: tally.counts,
    refusals: tally.refusals,
    problems: tally.problems,
    get issued() {
      return issuer.issued;
    },
    get script() {
      return model.script;
    },
    set script(script) {
      model.script = script;
    },
    reply: (...replies) => void model.replies.push(...replies),
    fail: (fault, times = 1) => void model.faults.push({ fault, times }),
    heal: () => void model.faults.splice(0),
    exhaust: (account, resetsInSeconds = 3600) =>
      void model.limits.set(account, { type: "quota", retryAfterSeconds: resetsInSeconds }),
    throttle: (account, seconds) => void model.limits.set(account, { type: "rate_limit", retryAfterSeconds: seconds }),
    restore: (account) => void model.limits.delete(account),
    upload: (account) => issuer.issue({ value: issuer.id("file"), kind: "file", account, model: "", text: "" }),
    login: (account, lifetimeSeconds) => logins.create(account, lifetimeSeconds),
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
