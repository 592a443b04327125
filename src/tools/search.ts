import { hasRoute } from "../config/projects.ts";
import type { History } from "../continuity/keys.ts";
import type { Splice } from "../continuity/splices.ts";
import { failureOf } from "../conversation/failure.ts";
import type { ModelRequest } from "../conversation/request.ts";
import { RawJson, type Text } from "../conversation/text.ts";
import type { FunctionTool } from "../conversation/tools.ts";
import { memoize } from "../memo/memoize.ts";
import { searchWeb } from "../model/lent/search.ts";
import type { Capabilities } from "../protocols/codec.ts";
import { hostedSearchIn, withoutHostedSearch } from "../protocols/hosted-search.ts";
import { asFields, asString, parseJson } from "../wire/unknown.ts";
import type { GatewayTool, ToolOutcome } from "./tool.ts";

const NAME = "search_the_web";
const MOST_SEARCHES = 8;
const LONGEST_QUERY = 2_000;

const SCHEMA = {
  type: "object",
  properties: { query: { type: "string", description: "What to find out, in a sentence or in keywords." } },
  required: ["query"],
  additionalProperties: false,
};

const queryIn = (input: Text) =>
  asString(asFields(parseJson(String(input)))?.query)
    ?.trim()
    .slice(0, LONGEST_QUERY)
    .toWellFormed();

const refusal = (text: string): ToolOutcome => ({ text, isError: true });

/** Stands in for a provider's own web search, for a model that has none. Its name is not that of anyone's hosted tool. */
export const search: GatewayTool = {
  definition: {
    kind: "function",
    name: NAME,
    description: "Searches the web. Returns what the pages say, and their addresses. Cite the addresses that you use.",
    schema: RawJson.of(JSON.stringify(SCHEMA)),
  },
  isOffered: (config) => hasRoute(config, "search"),
  start({ lend, request, headers }) {
    const limits = hostedSearchIn(request) ?? { kind: "web_search" };
    let left = limits.maxUses ?? MOST_SEARCHES;
    return {
      async run({ input }, signal) {
        const query = queryIn(input);
        if (!query) return refusal('Give what to search for, as {"query": "…"}.');
        if (left-- <= 0) return refusal("There are no searches left in this reply. Answer with what you have.");
        const job = await lend("search");
        if (job === undefined) return refusal("Web search is turned off. Say so if the task needs it.");
        try {
          const { text, sources } = await searchWeb(job, query, limits, headers);
          return { text, shown: { type: "search", query, sources } };
        } catch (error) {
          signal.throwIfAborted();
          // The search provider's own words are not for this one.
          return refusal(`The search failed (${failureOf(error).kind}). Say so, and invent no results.`);
        }
      },
    };
  },
};

const withoutOurs = memoize((tools: readonly FunctionTool[]) => tools.filter(({ name }) => name !== NAME));

/** One target gets one way to search, and only if the client asked for any: its provider's own if it has that, else ours. */
export function withOneSearch(
  request: ModelRequest,
  added: readonly FunctionTool[] | undefined,
  { webSearch }: Capabilities,
): { request: ModelRequest; added: readonly FunctionTool[] | undefined } {
  if (added === undefined || withoutOurs(added).length === added.length) return { request, added };
  if (!webSearch && hostedSearchIn(request)) return { request: withoutHostedSearch(request), added };
  return { request, added: withoutOurs(added).length > 0 ? withoutOurs(added) : undefined };
}

const queriesIn = memoize(({ insertions }: Splice) =>
  insertions
    .flatMap(({ items }) => items)
    .flatMap((item) => (item.type === "tool_call" && item.name === NAME ? (queryIn(item.input) ?? []) : [])),
);

/** The client resends the searches that it was shown. The model has had each as a call and a result, and needs no echo. */
export function withoutShownSearches(history: History, splices: readonly Splice[]): History {
  const queries = splices.flatMap(queriesIn);
  if (queries.length === 0) return history;
  // A search that a splice is anchored to ended a reply that was cut. Its round was never stored, so it echoes none.
  const anchors = new Set(splices.flatMap(({ insertions }) => insertions.map(({ anchor }) => anchor.key)));
  const isAnchor = (at: number) => history.items[at]?.type === "search" && anchors.has(history.keys[at] ?? "");
  let isEcho = false;
  const echoes = history.items.map((item, at) => {
    // A Messages client has a search as two items, of which only the first has the query.
    if (item.type !== "search") isEcho = false;
    else if (item.query !== undefined) isEcho = queries.includes(item.query) && !isAnchor(at) && !isAnchor(at + 1);
    return isEcho;
  });
  return { items: history.items.filter((_, at) => !echoes[at]), keys: history.keys.filter((_, at) => !echoes[at]) };
}
