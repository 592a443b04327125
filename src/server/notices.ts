import { invalidRequest } from "../conversation/failure.ts";
import { describeMove } from "../observe/moves.ts";
import { asFields, asString, parseJson } from "../wire/unknown.ts";
import { readChunks } from "./body/read.ts";
import type { Exchange } from "./exchange.ts";
import { respondJson } from "./reply.ts";

/**
 * Answers Claude Code's `Stop` hook with the moves that its user has not heard of. A hook's `systemMessage` is the one
 * lasting notice that an agent shows and does not send to the model.
 */
export async function serveNotices({ services, caller, request, response }: Exchange): Promise<void> {
  const claim = services.capacity.claimAnyway();
  const chunks = await readChunks(request, claim).finally(() => claim.release());
  const thread = asString(asFields(parseJson(Buffer.concat(chunks).toString()))?.session_id);
  if (!thread || thread.includes("\0")) throw invalidRequest("The body must be JSON with a session_id.", "session_id");
  const moves = await services.store.takeUntoldMoves({ tenant: caller.tenant, thread });
  const lines = moves.map((move) => `Throughline: ${describeMove(move, services.now(), thread)}`);
  respondJson(response, { systemMessage: lines.join("\n") || undefined });
}
