import type { Client } from "./clients/client.ts";
import { messages } from "./clients/messages.ts";
import { responses } from "./clients/responses.ts";

/** Each is named for its type. `path` is its base URL on the upstream. */
export const PROVIDERS = [
  { name: "openai", model: "gpt-5.5", path: "/v1", speaks: responses },
  { name: "chatgpt", model: "gpt-5.5", path: "/backend-api/codex", speaks: responses },
  { name: "anthropic", model: "claude-sonnet-4-6", path: "", speaks: messages },
  { name: "gemini", model: "gemini-3-pro-preview", path: "/v1beta", speaks: undefined },
  { name: "chat", model: "deepseek-v4-pro", path: "/v1", speaks: undefined },
] as const;

export interface Route {
  /** Such as `responses-gemini`. */
  readonly name: string;
  readonly client: Client;
  readonly provider: (typeof PROVIDERS)[number];
}

export const ROUTES: readonly Route[] = [responses, messages].flatMap((client) =>
  PROVIDERS.map((provider) => ({ name: `${client.name.toLowerCase()}-${provider.name}`, client, provider })),
);

/** The route that a proxy which translates nothing can serve for this client. */
export const plainRoute = (client: Client): Route =>
  ROUTES.find((route) => route.client === client && route.provider.speaks === client) as Route;
