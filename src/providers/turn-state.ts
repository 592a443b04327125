import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Issuer } from "../conversation/issuer.ts";
import { type Headers, header } from "../wire/headers.ts";

/** The backend's routing token, which Codex echoes through a run whichever account serves it by then. */
export const TURN_STATE = "x-codex-turn-state";

/** Knows which account issued each routing token, by a proof that names both and reveals neither. */
export class TurnStates {
  readonly #proofs = new LRUCache<string, true>({ max: 4096 });

  /** Returns the proof, which a thread keeps for other nodes and for after a restart. */
  issued(issuer: Issuer, replyHeaders: Headers): string | undefined {
    const proof = proofOf(issuer, replyHeaders);
    this.recall(proof);
    return proof;
  }

  recall(proof: string | undefined): void {
    if (proof !== undefined) this.#proofs.set(proof, true);
  }

  mayReturn(issuer: Issuer, requestHeaders: Headers): boolean {
    const proof = proofOf(issuer, requestHeaders);
    return proof !== undefined && this.#proofs.get(proof) === true;
  }
}

function proofOf({ destination, account }: Issuer, headers: Headers): string | undefined {
  const value = header(headers, TURN_STATE);
  return value && hash("sha256", `${destination}\n${account}\n${value}`, "base64url").slice(0, 22);
}
