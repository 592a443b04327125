import { LRUCache } from "lru-cache";
import type { KeySource, ProviderConfig } from "../../config/schema.ts";
import { FailureError, failureOf } from "../../conversation/failure.ts";
import { type Credential, keyCredential } from "../credentials.ts";
import { vendorOf } from "../vendors.ts";
import { runForToken } from "./command.ts";
import { bearer, type Minted, notMinted } from "./minted.ts";
import { signInToAws, signInToEntra, signInToGoogle } from "./sign-ins.ts";

const MINUTE = 60_000;
/** Long enough for someone to answer a password manager's prompt. */
const MINTING_MS = MINUTE;
/** How long before its expiry a credential is renewed, and how long one that names no expiry is kept. */
const MARGIN_MS = 5 * MINUTE;
/** A source that keeps failing, or keeps giving the same dying token, is not asked on every turn. */
const SOONEST_AGAIN_MS = 10_000;
/** An Entra token is a JWT, and Google's begin with `ya29.`. Neither goes where an API key does. */
const ACCESS_TOKEN = /^(eyJ[\w-]*\.[\w-]+\.|ya29\.)/;

interface Slot {
  held?: { readonly minted: Minted; renewAt: number };
  minting?: Promise<Minted>;
}

/** The short-lived credentials of providers with an `apiKeyCommand` or a cloud's sign-in. They stay in this process. */
export class KeySources {
  readonly #env: NodeJS.ProcessEnv;
  readonly #now: () => number;
  readonly #slots = new LRUCache<string, Slot>({ max: 256, memoMethod: () => ({}) });
  readonly #closing = new AbortController();

  constructor(env: NodeJS.ProcessEnv = process.env, now: () => number = Date.now) {
    this.#env = env;
    this.#now = now;
  }

  /** Turns that ask at once share one run. Rejects with a `FailureError`. */
  async credential(provider: ProviderConfig, source: KeySource, signal: AbortSignal): Promise<Credential> {
    const slot = this.#slotOf(provider, source);
    const { held } = slot;
    if (held !== undefined && this.#now() < held.renewAt) return held.minted;
    slot.minting ??= this.#renew(slot, provider, source).finally(() => {
      slot.minting = undefined;
    });
    return unlessAborted(
      slot.minting,
      signal,
      () => new FailureError({ kind: "cancelled", message: "The request was cancelled." }),
    );
  }

  /** The next request gets a new credential, unless another turn has already brought one. */
  refused(provider: ProviderConfig, source: KeySource, credential: Credential): void {
    const slot = this.#slotOf(provider, source);
    if (slot.held?.minted === credential) slot.held = undefined;
  }

  /** Ends the programs that still run. */
  close(): void {
    this.#closing.abort();
  }

  #slotOf({ name, type }: ProviderConfig, source: KeySource): Slot {
    // A printed key goes in a header that depends on the protocol.
    return this.#slots.memo(JSON.stringify([name, source.kind === "command" && type, source]));
  }

  async #renew(slot: Slot, provider: ProviderConfig, source: KeySource): Promise<Minted> {
    const giveUp = new AbortController();
    const timer = setTimeout(() => giveUp.abort(), MINTING_MS).unref();
    const signal = AbortSignal.any([giveUp.signal, this.#closing.signal]);
    try {
      const minting = this.#mint(provider, source, signal);
      const minted = await unlessAborted(minting, signal, () => notMinted(`None came in ${MINTING_MS / 1000} s.`));
      slot.held = { minted, renewAt: this.#renewalOf(minted) };
      return minted;
    } catch (error) {
      const { held } = slot;
      const expiresAt = held?.minted.expiresAt ?? Number.POSITIVE_INFINITY;
      if (held === undefined || expiresAt <= this.#now()) {
        throw notMinted(
          `Provider "${provider.name}" has no credential. ${failureOf(error).message}`,
          (error as Error).cause,
        );
      }
      // The old one is still good, as far as we know.
      held.renewAt = Math.min(this.#now() + SOONEST_AGAIN_MS, expiresAt);
      return held.minted;
    } finally {
      clearTimeout(timer);
    }
  }

  #renewalOf({ expiresAt }: Minted): number {
    const now = this.#now();
    if (expiresAt === undefined) return now + MARGIN_MS;
    return Math.max(expiresAt - MARGIN_MS, Math.min(now + SOONEST_AGAIN_MS, (now + expiresAt) / 2));
  }

  async #mint(provider: ProviderConfig, source: KeySource, signal: AbortSignal): Promise<Minted> {
    switch (source.kind) {
      case "aws":
        return signInToAws(source, this.#env);
      case "google":
        return signInToGoogle(this.#env);
      case "entra":
        return signInToEntra(source, signal);
      case "command": {
        const { token, expiresAt } = await runForToken(source.command, { env: this.#env, signal, now: this.#now });
        if (ACCESS_TOKEN.test(token) || provider.preset === "vertex") return bearer(token, expiresAt);
        return { ...keyCredential(vendorOf(provider), token), expiresAt };
      }
    }
  }
}

/** Stops waiting. The work itself goes on, for whoever else waits for it. */
function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal, reason: () => Error): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(reason());
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
