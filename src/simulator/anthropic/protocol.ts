import { type Json, object, objects, string } from "../json.ts";
import type { Answer, Context, Generation, Protocol, Request } from "../protocol.ts";
import { bearer, keyAccount } from "../protocol.ts";
import { totalTokens } from "../usage.ts";
import { blocksOf, isThinking, type Turn, turnsOf } from "./blocks.ts";
import { checkBlock, checkBreakpoints, checkMaxTokens, checkParameters, checkTools, checkTurns } from "./check.ts";
import { failure, notFound, refusal } from "./errors.ts";
import { bindingBeta, knownBetas, traitsOf } from "./models.ts";
import { cacheSegments, fileIds, readPrompt } from "./read.ts";
import { checkGrammar } from "./schemas.ts";
import { verifyThinking } from "./thinking.ts";
import { MessagesWriter } from "./write.ts";

const modelNames = ["claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-4-5"];

export function anthropicProtocol(context: Context): Protocol {
  return {
    basePath: "",
    callIdPrefix: "toolu",
    contextWindow: 1_000_000,
    account: (headers) => keyAccount(context.options, string(headers["x-api-key"]) || bearer(headers)),
    refusal,
    failure,
    route(request) {
      switch (`${request.method} ${request.path}`) {
        case "GET /v1/models":
          return models(context.options.models ?? modelNames);
        case "POST /v1/messages":
          return respond(context, request);
        case "POST /v1/messages/count_tokens":
          return count(context, request);
        default:
          return undefined;
      }
    },
  };
}

function models(names: string[]): Answer {
  const data = names.map((id) => ({ id, type: "model", display_name: id, created_at: "2026-01-01T00:00:00Z" }));
  return { status: 200, body: { data, has_more: false, first_id: names[0], last_id: names.at(-1) } };
}

function validate(context: Context, request: Request) {
  const { rules, options, issuer } = context;
  const { body, headers, account } = request;
  if (!headers["anthropic-version"]) throw refusal("anthropic-version: header is required");
  const betas: string[] = string(headers["anthropic-beta"]).match(/[^,\s]+/g) ?? [];
  const unknown = betas.find((beta) => !knownBetas.includes(beta) && !options.betas?.includes(beta));
  if (unknown) throw refusal(`Unexpected value(s) \`${unknown}\` for the \`anthropic-beta\` header.`);

  const traits = traitsOf(string(body.model));
  const turns = turnsOf(body);
  checkParameters(body, traits, betas, rules);
  checkTools(objects(body.tools), turns, rules);
  checkGrammar(body);
  for (const block of blocksOf(body.system || [])) checkBlock({ role: "system", block, where: "system" }, rules);
  checkTurns(turns, traits, rules);
  checkBreakpoints(body, turns, rules);
  for (const id of fileIds(turns)) {
    if (issuer.receive(id, `file ${id}`, account)?.account !== account) throw notFound(`File not found: ${id}`);
  }
  const blocks = turns.flatMap((turn) => turn.blocks);
  return { betas, traits, turns, ...verifyThinking(context, request, blocks) };
}

function count(context: Context, request: Request): Answer {
  const stray = context.rules.shapes && ["max_tokens", "stream", "metadata"].find((name) => name in request.body);
  if (stray) throw refusal(`${stray}: Extra inputs are not permitted`);
  const { turns } = validate(context, request);
  return { status: 200, body: { input_tokens: totalTokens(cacheSegments(request.body, turns)) } };
}

function respond(context: Context, request: Request): Generation {
  const { body, account } = request;
  checkMaxTokens(body, traitsOf(string(body.model)));
  const { betas, traits, turns, prefix, presented, dropped } = validate(context, request);
  const mode = object(body.thinking).type ?? (traits.thinksByDefault ? "adaptive" : "disabled");
  const degraded = mode === "enabled" && !opensWithThinking(turns);
  if (degraded) context.tally.note("silentDrops", "thinking was turned off: the current turn does not open with it");
  const report: Json = betas.includes(bindingBeta) ? { input_transformations: dropped } : {};
  return {
    prompt: readPrompt(body, turns),
    segments: cacheSegments(body, turns),
    stream: body.stream === true,
    thinks: mode !== "disabled" && !degraded,
    scope: account,
    presented,
    writer: (state) => new MessagesWriter(context, request, state, prefix, report),
  };
}

/** The current turn is whatever follows the last user message that answers no call. */
function opensWithThinking(turns: Turn[]): boolean {
  const start = turns.findLastIndex(({ role, blocks }) => role === "user" && blocks[0]?.block.type !== "tool_result");
  const opening = turns.slice(start + 1).find(({ role }) => role === "assistant")?.blocks[0];
  return !opening || isThinking(opening.block);
}
