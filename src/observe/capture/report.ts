import type { StoredCapture } from "../../store/operations/captures.ts";
import type { CapturedRequest, Difference, TurnCapture } from "../../store/records/capture.ts";
import type { TurnRecord } from "../../store/records/turn.ts";
import type { Manifest, RequestManifest } from "./capturer.ts";
import { differenceBetween, markChanges, shown } from "./compare.ts";
import { StoredParts } from "./parts.ts";
import { passagesOf } from "./passages.ts";

/** Marks and differences are worked out here, from the bytes that were really sent, and so cost a turn nothing. */
export function reportCapture(turn: TurnRecord, stored: StoredCapture): TurnCapture {
  const parts = new StoredParts(stored.parts);
  const manifest: Manifest = JSON.parse(stored.manifest);
  const read = (request: RequestManifest) => {
    const body = parts.body(request.body);
    return { request: { ...request, body }, passages: passagesOf(body) };
  };
  const client = read(manifest.client);
  const sent = manifest.attempts.map(({ request }) => request && read(request));

  function marked(at: number): CapturedRequest | null {
    const [own, attempt] = [sent[at], turn.attempts[at]];
    if (!own) return null;
    const { request, passages } = own;
    // The gateway wrote the whole of such a request itself.
    if (attempt?.purpose || attempt?.cause === "summary") return { ...request, conversation: passages.map(shown) };
    const firstTry =
      sent[turn.attempts.findIndex((other) => other.provider === attempt?.provider && other.model === attempt.model)];
    const baseline = request.protocol === client.request.protocol ? client : (firstTry ?? own);
    return { ...request, conversation: markChanges(client.passages, passages, baseline.passages) };
  }

  function difference(): Difference | undefined {
    if (stored.previous === undefined) return undefined;
    const earlier: Manifest = JSON.parse(stored.previous.manifest);
    const [before, after] = [earlier.attempts[earlier.compared]?.request, sent[manifest.compared]];
    // A turn that reached no provider has only its client's request to go by.
    const [a, b] = before && after ? [read(before), after] : [read(earlier.client), client];
    const isSameProtocol = a.request.protocol === b.request.protocol;
    return { previous: stored.previous.turn, ...differenceBetween(a.passages, b.passages, isSameProtocol) };
  }

  return {
    client: { ...client.request, conversation: client.passages.map(shown) },
    attempts: manifest.attempts.map(({ reply }, at) => ({
      request: marked(at),
      reply: reply && { ...reply, body: parts.text(reply.body) },
    })),
    difference: difference(),
  };
}
