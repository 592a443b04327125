import type { Config } from "../config/schema.ts";
import { FailureError } from "../conversation/failure.ts";

const RETRY_AFTER_MS = 1_000;

/** A share of the node's capacity. */
export interface Claim {
  /** Counts more bytes of a request against the node's memory. Throws `unavailable` if they do not fit. */
  grow(bytes: number): void;
  release(): void;
}

const refusal = (code: string, message: string) =>
  new FailureError({ kind: "unavailable", code, message, retryAfterMs: RETRY_AFTER_MS });

/** Counts the work that a node has taken on. Past its limits, or once it is stopping, it takes on no more. */
export class Capacity {
  readonly #limits: () => Config["limits"];
  #claims = 0;
  #bytes = 0;
  #drained: Promise<void> | undefined;
  #onEmpty: (() => void) | undefined;

  constructor(limits: () => Config["limits"]) {
    this.#limits = limits;
  }

  checkOpen(): void {
    if (this.#drained) throw refusal("shutting_down", "The gateway is stopping. Try again.");
  }

  /** Room for one request, or an `unavailable` failure. */
  claim(): Claim {
    this.checkOpen();
    if (this.#claims >= this.#limits().concurrentTurns) {
      throw refusal("at_capacity", "The gateway is running as many turns as it may. Try again.");
    }
    return this.claimAnyway();
  }

  /** For the management API, which must answer when the node is full or stopping. Its bytes count all the same. */
  claimAnyway(): Claim {
    this.#claims++;
    let held: number | undefined = 0;
    return {
      grow: (bytes) => {
        if (held === undefined) return;
        // A request that is alone always fits, or it could never be served.
        if (this.#bytes > held && this.#bytes + bytes > this.#limits().inFlightBytes) {
          throw refusal("at_capacity", "The gateway holds as many bytes of requests as it may. Try again.");
        }
        this.#bytes += bytes;
        held += bytes;
      },
      release: () => {
        if (held === undefined) return;
        this.#bytes -= held;
        held = undefined;
        if (--this.#claims === 0) this.#onEmpty?.();
      },
    };
  }

  /** Refuses all new work, and resolves when the last claim has been released. */
  drain(): Promise<void> {
    this.#drained ??= new Promise((resolve) => {
      this.#onEmpty = resolve;
      if (this.#claims === 0) resolve();
    });
    return this.#drained;
  }
}
