import type { End } from "../../conversation/events.ts";
import type { ClientRequest, Verdict } from "../../conversation/request.ts";
import type { Body } from "../../wire/body.ts";
import { asFields, asList, type Fields, parseJson } from "../../wire/unknown.ts";
import { STOP_NAMES } from "./ending.ts";

// In auto mode, Claude Code asks the provider to check each call of its reply, and runs none that has no verdict.
// https://code.claude.com/docs/en/auto-mode-classifier-billing

const CHECK = "dangerous_tool_use";

export function decodeReview(body: Body): ClientRequest["review"] {
  const safeguards = body.get("safeguards");
  if (safeguards?.kind !== "array") return undefined;
  const asked = safeguards.list().find((one) => one.kind === "object" && one.get("type")?.value() === CHECK);
  return asked && { context: asked.get("classifier_context")?.raw(), isDone, complete };
}

function endingOf({ frame }: End) {
  const event = asFields(frame && parseJson(frame.data)) ?? {};
  const delta = asFields(event.delta) ?? {};
  return { event, delta, results: asList(delta.safeguard_results).map((result) => asFields(result) ?? {}) };
}

function isDone(end: End): boolean {
  return endingOf(end).results.some(({ type, status }) => type === CHECK && asFields(status)?.type !== "unsupported");
}

/** The results count only inside the last `delta`. The writer moves them to the top of a reply that is not streamed. */
function complete(end: End, verdicts: ReadonlyMap<string, Verdict>): End {
  const { event, delta, results } = endingOf(end);
  const calls = Object.fromEntries([...verdicts].map(([id, verdict]) => [id, writeVerdict(verdict)]));
  const ours = { type: CHECK, status: { type: "available", tool_uses: calls } };
  const stop = { stop_reason: STOP_NAMES[end.stop], stop_sequence: end.stopSequence ?? null };
  const checked = { ...stop, ...delta, safeguard_results: [...results.filter(({ type }) => type !== CHECK), ours] };
  const data = JSON.stringify({ type: "message_delta", ...event, delta: checked });
  return { ...end, frame: { event: "message_delta", data } };
}

function writeVerdict(verdict: Verdict): Fields {
  switch (verdict.type) {
    case "allowed":
      return { type: "evaluated", outcome: "not_flagged" };
    case "blocked":
      return { type: "evaluated", outcome: "flagged", explanation: verdict.reason };
    case "unavailable":
      // For this reason alone it asks the user. For `timeout` it would deny the call, and ask nobody.
      return { type: "unavailable", reason: "error" };
  }
}
