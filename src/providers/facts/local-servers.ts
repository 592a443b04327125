import { LRUCache } from "lru-cache";
import type { ProviderConfig } from "../../config/schema.ts";
import { asFields, asList, asNumber, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import { readText, type Transport } from "../transport.ts";

const ASK_MS = 2000;
const LOAD_MS = 25_000;
const FRESH_MS = 60_000;
const ANSWER_BYTES = 4 * 1024 * 1024;

/** What a user's own server says of one model. Its window is set where it is started, so no catalogue can know it. */
export interface ServedModel {
  readonly contextWindow?: number;
  /** The model is not loaded, so `contextWindow` is only the most that the server could give it. */
  readonly windowIsCeiling?: boolean;
  readonly images?: boolean;
  readonly reasoning?: boolean;
  readonly tools?: boolean;
  readonly chats?: boolean;
}

/** One request to the server's own API, which sits beside its `/v1`. */
type Ask = (path: string, body?: object) => Promise<Fields>;
type Reader = (ask: Ask, id: string, load: boolean) => Promise<ServedModel>;

const READERS: Readonly<Record<string, Reader>> = {
  // https://github.com/ggml-org/llama.cpp/tree/master/tools/server, GET /props
  async llamacpp(ask, id, load) {
    // A server with several models would otherwise load each one that it is asked about.
    const props = await ask(`/props?${new URLSearchParams({ model: id, autoload: String(load) })}`);
    return {
      contextWindow: asNumber(asFields(props.default_generation_settings)?.n_ctx) || undefined,
      images: asFlag(asFields(props.modalities)?.vision),
      tools: asFlag(asFields(props.chat_template_caps)?.supports_tools),
    };
  },

  // https://docs.ollama.com/context-length
  async ollama(ask, id, load) {
    // A proxy in front of Ollama may take any POST for a request to generate, so first see that its own API is there.
    await ask("/api/version");
    const shown = await ask("/api/show", { model: id });
    const can = (ability: string) => (shown.capabilities ? asList(shown.capabilities).includes(ability) : undefined);
    const trained = Object.entries(asFields(shown.model_info) ?? {}).find(([key]) => /^\w+\.context_length$/.test(key));
    const ceiling = asNumber(trained?.[1]);
    const set = Number(/^num_ctx\s+(\d+)/m.exec(asString(shown.parameters) ?? "")?.[1]) || undefined;
    const window = shown.remote_host ? ceiling : (set ?? (await loadedWindow(ask, id, load)));
    return {
      contextWindow: window && ceiling ? Math.min(window, ceiling) : (window ?? ceiling),
      windowIsCeiling: window === undefined,
      images: can("vision"),
      reasoning: can("thinking"),
      tools: can("tools"),
      chats: can("completion"),
    };
  },

  async vllm(ask, id) {
    const entry = asList((await ask("/v1/models")).data).find((listed) => asFields(listed)?.id === id);
    return { contextWindow: asNumber(asFields(entry)?.max_model_len) };
  },

  // https://lmstudio.ai/docs/developer/rest/endpoints
  async lmstudio(ask, id) {
    const entry = asFields(asList((await ask("/api/v0/models")).data).find((listed) => asFields(listed)?.id === id));
    const loaded = asNumber(entry?.loaded_context_length);
    return {
      contextWindow: loaded ?? asNumber(entry?.max_context_length),
      windowIsCeiling: loaded === undefined,
      images: entry && entry.type === "vlm",
      chats: entry && entry.type !== "embeddings",
    };
  },
};

const asFlag = (value: unknown) => (typeof value === "boolean" ? value : undefined);

/** Ollama's default window depends on the machine's graphics memory, and shows only once a model is loaded. */
async function loadedWindow(ask: Ask, id: string, load: boolean): Promise<number | undefined> {
  if (load) await ask("/api/generate", { model: id }).catch(() => {});
  const running = asList((await ask("/api/ps")).models).map(asFields);
  return asNumber(running.find((model) => model?.name === id || model?.name === `${id}:latest`)?.context_length);
}

export function isLocalServer({ preset }: ProviderConfig): boolean {
  return preset !== undefined && Object.hasOwn(READERS, preset);
}

/** Asks users' own servers about their models. It never fails: of a server that does not answer, nothing new is known. */
export class LocalServers {
  readonly #transport: Transport;
  readonly #answers = new LRUCache<string, ServedModel, () => Promise<ServedModel>>({
    max: 256,
    ttl: FRESH_MS,
    // No turn but a model's first waits for the answer.
    allowStale: true,
    ignoreFetchAbort: true,
    fetchMethod: (_, earlier, { context: ask }) => ask().catch(() => earlier ?? {}),
  });

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** With `load`, the server may load the model in order to answer: for when it is about to be used anyway. */
  async about(provider: ProviderConfig, id: string, { load = false } = {}): Promise<ServedModel> {
    const read = READERS[provider.preset ?? ""];
    if (read === undefined) return {};
    const context = () => read(this.#asker(provider, load ? LOAD_MS : ASK_MS), id, load);
    const options = { context, forceRefresh: load, allowStale: !load };
    return (await this.#answers.fetch(`${provider.baseUrl} ${id}`, options)) ?? {};
  }

  #asker({ name, baseUrl, apiKeys: [key], headers }: ProviderConfig, timeoutMs: number): Ask {
    const root = baseUrl.replace(/(\/v1)?(\?.*)?$/, "");
    return async (path, body) => {
      const reply = await this.#transport.request({
        party: `provider "${name}"`,
        method: body ? "POST" : "GET",
        url: root + path,
        headers: { ...headers, ...(key && { authorization: `Bearer ${key}` }) },
        body: body && JSON.stringify(body),
        timeouts: { connectMs: ASK_MS, idleMs: timeoutMs },
        signal: AbortSignal.timeout(timeoutMs),
      });
      const answer = asFields(parseJson(await readText(reply.body, ANSWER_BYTES)));
      if (reply.status !== 200 || answer === undefined) throw new Error(`${path} answered ${reply.status}.`);
      return answer;
    };
  }
}
