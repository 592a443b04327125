import { launchPath } from "../../src/config/launch.ts";
import { type Agent, createAgent } from "../support/agents.ts";
import type { TestGateway } from "../support/gateway.ts";
import { MODELS } from "./scene.ts";

const PNG_START = "iVBORw0KGgoAAAAN";

/** A conversation that has had one turn in its folder. No later request names the folder again. */
export interface Conversation {
  gateway: TestGateway;
  tenant: string;
  /** Another project's folder. */
  neighbour: string;
  agent: Agent;
  /** Text that may go only where the folder's content may. */
  mark: string;
  /** A model's name, which may well be one that is not allowed. */
  other: string;
}

const claudeCode = ({ agent, other }: Conversation, headers: Record<string, string>) =>
  createAgent("messages", {
    baseUrl: agent.baseUrl,
    apiKey: agent.apiKey,
    thread: agent.thread,
    model: other,
    headers,
  });

function relay({ gateway, agent, other }: Conversation, path: string, body: object) {
  const metadata = JSON.stringify({ thread_id: agent.thread, model: other });
  return gateway.post(`/v1${path}`, body, {
    authorization: `Bearer ${agent.apiKey}`,
    "x-codex-turn-metadata": metadata,
  });
}

/** Each way in which a conversation's content can come to a model. A new kind of model call gets a row here. */
export const REQUESTS: Record<string, (conversation: Conversation) => Promise<unknown>> = {
  "another turn": ({ agent }) => agent.run("Go on."),
  "another model": ({ agent, other }) => agent.say("Go on.").step({ model: other }),
  "an unknown name": ({ agent }) => agent.say("Go on.").step({ model: "mystery" }),
  "a title": (it) => claudeCode(it, { "x-claude-code-request-class": "auxiliary" }).run(it.mark),
  "a sub-agent": (it) => claudeCode(it, { "x-claude-code-agent-id": "helper" }).run(it.mark),
  "a fork": async ({ agent, other }) => {
    // Only a reply shows where a history comes from.
    const hasReply = agent.history.some((entry: any) => entry.role === "assistant");
    if (hasReply) await agent.fork({ thread: `${agent.thread}-fork`, model: other }).run("Try another way.");
  },
  "a compaction": ({ agent, other }) => agent.fork({ model: other }).compact(),
  "a token count": ({ gateway, agent, mark, other }) =>
    gateway.post(
      "/v1/messages/count_tokens",
      { model: other, messages: [{ role: "user", content: mark }] },
      { "x-api-key": agent.apiKey!, "x-throughline-thread": agent.thread! },
    ),
  "a recall of every project": ({ agent }) => agent.run("Recall everything."),
  "a hand-off": async ({ gateway, agent, other, neighbour }) => {
    const baseUrl = gateway.url + launchPath({ folder: neighbour, from: agent.thread });
    await createAgent("responses", { baseUrl, apiKey: agent.apiKey, model: other }).run("Carry on.");
  },
  "an image": ({ agent, mark }) =>
    agent.fork({ model: MODELS.local }).run([mark, { image: PNG_START + mark.slice(-8) }]),
  "a hosted search": ({ agent, mark }) =>
    agent.fork({ model: MODELS.local, webSearch: true }).run(`Search for ${mark}`),
  "a WebSearch": (it) => {
    const searcher = claudeCode(it, { "x-claude-code-request-class": "auxiliary" });
    return searcher.say(it.mark).step({ model: MODELS.local, tools: [], webSearch: true });
  },
  "a safety check": (it) => {
    const body = { safeguards: [{ type: "dangerous_tool_use", classifier_context: { v: 1 } }] };
    return claudeCode(it, {}).say(`List ${it.mark}`).step({ model: it.agent.model, body });
  },
  "a relayed search": (it) =>
    relay(it, "/alpha/search", { model: it.other, commands: { search_query: [{ q: it.mark }] } }),
  "a relayed image": (it) => relay(it, "/images/generations", { model: "gpt-image-2", prompt: it.mark }),
  notes: ({ gateway, tenant, agent }) =>
    gateway.api(`/api/memory/distil?tenant=${tenant}`, { body: { thread: agent.thread } }),
  embeddings: ({ gateway }) => gateway.services.embedding.catchUp(),
};
