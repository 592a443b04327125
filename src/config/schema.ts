import { z } from "zod";
import { type BaseUrls, PRESET_NAMES, PROVIDER_TYPES, type Preset, type ProviderType } from "./presets.ts";

const MIB = 1024 * 1024;
/** Node's timers fire at once past this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const text = z.string().trim().min(1, "must not be empty");
const count = z.int().positive();
const dollars = z.number().nonnegative();
const duration = z.int().positive().max(LONGEST_TIMER_MS);
const providerName = z.string().regex(/^[A-Za-z0-9][\w.-]{0,63}$/, "a name is up to 64 letters, digits, _ . and -");
const modelName = z.string().regex(/^\S{1,200}$/, "a name is up to 200 characters, with no spaces");
const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not a header name");

const model = z.strictObject({
  type: z.enum(PROVIDER_TYPES).optional().describe("The one protocol of this model, if not the provider's."),
  contextWindow: count.optional(),
  maxOutputTokens: count.optional(),
  images: z.boolean().optional().describe("Whether the model reads images."),
  price: z
    .strictObject({ input: dollars, output: dollars, cacheRead: dollars.optional(), cacheWrite: dollars.optional() })
    .optional()
    .describe("US dollars per million tokens."),
});

const provider = z.strictObject({
  type: z.enum(PROVIDER_TYPES).optional().describe("openai is the Responses API; chat is Chat Completions."),
  preset: z.enum(PRESET_NAMES).optional().describe("Sets the type, the base URL and the server's quirks."),
  baseUrl: text.optional().describe("Defaults to the vendor's own."),
  baseUrls: z
    .partialRecord(z.enum(PROVIDER_TYPES).exclude(["chatgpt"]), text)
    .optional()
    .describe("An address for each protocol that it speaks. A client gets its own protocol."),
  region: text.optional().describe("Bedrock and Vertex."),
  project: text.optional().describe("Vertex: the Google Cloud project."),
  profile: text.optional().describe("Bedrock: the AWS profile that signs requests."),
  apiKey: text.optional().describe('A key, or "$NAME" to read it from the environment.'),
  apiKeys: z.array(text).min(1).optional().describe("A pool of keys."),
  apiKeyCommand: z
    .tuple([text], z.string(), 'expected a program and its arguments, such as ["pass", "show", "key"]')
    .optional()
    .describe("A program that prints a key or a token. It runs with no shell."),
  auth: z
    .enum(["forward", "entra"])
    .optional()
    .describe("forward: send the client's own credential. entra: use this machine's Microsoft Entra sign-in."),
  headers: z.record(headerName, text).optional().describe("Added to every request."),
  models: z
    .union([z.array(modelName), z.record(modelName, model)], "expected a list of names, or an object of models")
    .optional()
    .describe("Models to list and to own by their bare names. Others still work as provider/model."),
  dailyCapUsd: dollars.optional().describe("The provider is skipped once it has cost this much in a UTC day."),
  native: z.boolean().optional().describe("Whether this is the ChatGPT Codex backend itself."),
  repair: z.boolean().optional().describe("False: a refused request is not repaired, and no lesson applies."),
  turnScoped: z.boolean().optional().describe("Native backend: a fresh request id per turn, and no cache key."),
  tokenUrl: text.optional().describe("Where the tokens of ChatGPT accounts are refreshed."),
});

const combo = z.strictObject({
  strategy: z.enum(["failover", "round-robin"]).default("failover"),
  targets: z
    .array(
      z.union(
        [modelName, z.strictObject({ model: modelName, weight: z.number().positive().default(1) })],
        "expected a model's name, or { model, weight }",
      ),
    )
    .min(1, "needs at least one target"),
  return: z.boolean().optional().describe("Go back to the first choice, at a prompt or compaction, once it is free."),
});

/** Each names a model or a combo. From `search` on, a job whose route is unset is not done. */
export const routesSchema = z.strictObject({
  default: modelName.optional().describe("For model names that no provider owns."),
  subagent: modelName.optional().describe("For the requests of sub-agents."),
  side: modelName.optional().describe("For titles, classifiers and other side requests."),
  search: modelName.optional().describe("Searches the web for a model that cannot."),
  vision: modelName.optional().describe("Describes images for a model that cannot see."),
  safety: modelName.optional().describe("Judges calls in Claude Code's auto mode, if the provider does not."),
  notes: modelName.optional().describe("Distils conversations into notes."),
  embeddings: modelName.optional().describe("Lets memory be searched by meaning."),
});

export const ROUTE_NAMES = routesSchema.keyof().options;
export type RouteName = (typeof ROUTE_NAMES)[number];

export const projectSchema = z.strictObject({
  allow: z
    .array(modelName.regex(/^[^*,]*\*?$/, "is one name, which may end in *"))
    .optional()
    .describe("The only models that its content may go to. A name that ends in * allows all that start as it does."),
  memory: z.enum(["shared", "private"]).default("shared").describe("private keeps its memories from other projects."),
  routes: routesSchema.default({}).describe("In place of the gateway's own."),
});

export const retentionSchema = z.strictObject({
  modelSwitch: z.boolean().optional().describe("Send OpenAI reasoning to another model of the same account."),
  accountSwitch: z.boolean().optional().describe("Send OpenAI reasoning to the same model of another account."),
});

/** The file as users write it. */
export const fileSchema = z.strictObject({
  $schema: z.string().optional(),
  providers: z.record(providerName, provider).optional(),
  combos: z.record(modelName, combo).default({}),
  aliases: z.record(modelName, modelName).default({}).describe("Other names for models and combos."),
  routes: routesSchema.default({}),
  projects: z
    .record(text, projectSchema)
    .default({})
    .describe("Rules, each under a project's name, or under a folder that covers all beneath it."),
  nativeReasoningRetention: retentionSchema.optional(),
  compaction: z
    .strictObject({
      keepHistory: z.boolean().default(true).describe("Keep what was compacted, so that the thread can move."),
    })
    .prefault({}),
  memory: z
    .strictObject({
      enabled: z.boolean().default(false),
      brief: z.boolean().default(false).describe("Open each new thread with a short brief on its project."),
      notes: z
        .strictObject({
          dailyTokens: count.default(500_000).describe("What distilling may spend in a UTC day, over all tenants."),
          idleMs: duration.default(600_000).describe("How long a thread rests before it is distilled."),
        })
        .prefault({}),
      maxBytes: count.default(1024 * MIB),
      maxAgeDays: z.number().positive().default(365),
      budget: z
        .strictObject({
          timeMs: duration.default(300_000),
          executions: count.default(24),
          resultBytes: count.default(512 * 1024),
          items: count.default(64),
          tokens: count.default(128_000),
        })
        .prefault({})
        .describe("What one turn may spend on recall."),
    })
    .prefault({}),
  timeouts: z
    .strictObject({
      holdMs: duration.default(10_000).describe("How long a reply is held back for its first content."),
      keepAliveMs: duration.default(1_000).describe("The gap between keep-alives to a waiting client."),
      connectMs: duration.default(10_000).describe("For a connection to a provider."),
      idleMs: duration.default(900_000).describe("The longest that a provider may stay silent."),
      turnMs: duration.default(3_600_000).describe("For a turn, with all its attempts."),
    })
    .prefault({}),
  limits: z
    .strictObject({
      attempts: count.default(8).describe("Failed upstream calls in one turn."),
      continuations: z.int().nonnegative().default(8).describe("Follow-ups in one turn that deliver steering."),
      waitMs: z
        .int()
        .nonnegative()
        .default(0)
        .describe("When every target is limited and one reopens within this time, agents are told to wait."),
      replyBytes: count.default(64 * MIB).describe("The size of one reply."),
      concurrentTurns: count.default(2048).describe("Turns at once on one node. Past it, new ones get 503."),
      inFlightBytes: count.default(512 * MIB).describe("The size of all requests in flight on one node."),
      historyCacheBytes: z
        .int()
        .nonnegative()
        .default(320 * MIB)
        .describe("Recent requests kept in memory, so that a turn parses only what is new. 0 is off. Read at start."),
    })
    .prefault({}),
  capture: z
    .strictObject({
      enabled: z.boolean().default(false).describe("Keep each turn's requests and replies, with credentials redacted."),
      maxBytes: count.default(256 * MIB).describe("Over all tenants. The oldest turns go first."),
      maxAgeDays: z.number().positive().default(7),
    })
    .prefault({}),
  store: z.strictObject({ url: text.optional().describe("A PostgreSQL URL. Absent: SQLite in the home.") }).default({}),
});

/** What `config.json` holds, and what `createGateway` takes in its place. */
export type ConfigInput = z.input<typeof fileSchema>;
export type ConfigFile = z.output<typeof fileSchema>;
export type ProviderInput = z.output<typeof provider>;
export type ModelConfig = z.output<typeof model>;

/** Where a provider that has no fixed key gets its credential. */
export type KeySource =
  | { readonly kind: "command"; readonly command: readonly [string, ...string[]] }
  | { readonly kind: "aws"; readonly region: string; readonly profile?: string }
  | { readonly kind: "google" }
  | { readonly kind: "entra"; readonly scope: string };

export interface ProviderConfig {
  readonly name: string;
  readonly type: ProviderType;
  readonly preset?: Preset;
  /** Normalized, with no trailing slash. It may carry a query. */
  readonly baseUrl: string;
  /** Where it speaks each of its protocols. That of `type` is `baseUrl`. */
  readonly baseUrls: BaseUrls;
  /** Present if each model speaks only one protocol: that of its first match here, or else `type`. */
  readonly modelTypes?: readonly (readonly [RegExp, ProviderType])[];
  /** Bedrock's older endpoint, InvokeModel, unless the provider's address rules it out. */
  readonly invokeUrl?: string;
  /** `accounts` are ChatGPT logins in the store; while there are none, the client's login is forwarded. */
  readonly auth: "keys" | "forward" | "accounts" | "none";
  readonly apiKeys: readonly string[];
  /** In place of `apiKeys`. `auth` is `keys` all the same, since its requests are billed as a key's are. */
  readonly keySource?: KeySource;
  /** Why it can take no request, such as a key's variable that is not set. */
  readonly unusable?: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly models: ReadonlyMap<string, ModelConfig>;
  readonly dailyCapUsd?: number;
  readonly native: boolean;
  readonly turnScoped: boolean;
  readonly repair: boolean;
  readonly tokenUrl: string;
}

export interface ComboConfig {
  readonly strategy: "failover" | "round-robin";
  readonly targets: readonly { readonly model: string; readonly weight: number }[];
  readonly return?: boolean;
}

export interface ProjectRule extends Readonly<z.output<typeof projectSchema>> {
  /** As it is written in the config. */
  readonly name: string;
  /** Where it is, as written and with links followed. Empty if the name is no folder. */
  readonly folders: readonly string[];
}

export interface Retention {
  readonly modelSwitch: boolean;
  readonly accountSwitch: boolean;
}

/** Defaults applied and variables read. A change makes a new object, so its identity can key a cache. */
export interface Config
  extends Readonly<Pick<ConfigFile, "routes" | "compaction" | "memory" | "capture" | "timeouts" | "limits" | "store">> {
  readonly providers: ReadonlyMap<string, ProviderConfig>;
  readonly combos: ReadonlyMap<string, ComboConfig>;
  readonly aliases: ReadonlyMap<string, string>;
  /** The innermost folders first. */
  readonly projects: readonly ProjectRule[];
  readonly nativeReasoningRetention: Retention;
  /** Whether the providers come from the environment, for lack of any in the file. */
  readonly detected: boolean;
  /** What is amiss but does not stop the gateway. */
  readonly warnings: readonly string[];
}

export function configJsonSchema(): object {
  return { ...z.toJSONSchema(fileSchema, { io: "input", target: "draft-7" }), title: "Throughline configuration" };
}
