import { failureOf, invalidRequest } from "../../conversation/failure.ts";
import type { Headers } from "../../wire/headers.ts";
import type { Json } from "../../wire/json.ts";
import { asFields, asList, asString } from "../../wire/unknown.ts";
import type { Lend } from "../jobs.ts";
import { searchWeb } from "./search.ts";

const LONGEST_COMMANDS = 8_000;

const LEGEND = `Carry out these web commands, and report on each. In "search_query", "q" is the query, "recency" a number of days, and "domains" the sites to keep to. For "open" and "find", "ref_id" is a page's address: report what that page says.`;

/** Answers Codex's `web.run` with `routes.search`. The request also holds the user's message, which stays here. */
export async function answerWebCommands(body: Json, lend: Lend, headers: Headers): Promise<string | undefined> {
  const job = await lend("search");
  if (job === undefined) return undefined;
  const commands = String(body.need("commands").object());
  if (commands.length > LONGEST_COMMANDS) throw invalidRequest("Ask for fewer searches at once.", "commands");
  const filters = asFields(asFields(body.get("settings")?.value())?.filters) ?? {};
  const domains = (list: unknown) =>
    Array.isArray(list) && list.length > 0 ? asList(list).flatMap((one) => asString(one) ?? []) : undefined;
  const limits = {
    kind: "web_search",
    allowedDomains: domains(filters.allowed_domains),
    blockedDomains: domains(filters.blocked_domains),
  } as const;
  try {
    const { text } = await searchWeb(job, `${LEGEND}\n\n${commands}`, limits, headers);
    return JSON.stringify({ output: `${text}\n\nTo open or cite a page, use its address.` });
  } catch (error) {
    job.calls.signal.throwIfAborted();
    // As a 5xx, Codex would ask five times, and the user would pay for each.
    throw invalidRequest(`The search failed (${failureOf(error).kind}). Say so, and invent no results.`);
  }
}
