import { randomBytes } from "node:crypto";

const LIFETIME_MS = 5 * 60_000;
const MAX_CODES = 16;

/** A link passes through a command line and a browser's history, so it holds one of these and not the admin token. */
export class SignInCodes {
  readonly #expiries = new Map<string, number>();
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  issue(): string {
    const code = randomBytes(24).toString("base64url");
    const [oldest] = this.#expiries.keys();
    if (oldest !== undefined && this.#expiries.size >= MAX_CODES) this.#expiries.delete(oldest);
    this.#expiries.set(code, this.#now() + LIFETIME_MS);
    return code;
  }

  /** True at most once for each code. */
  redeem(code: string): boolean {
    const expiresAt = this.#expiries.get(code) ?? 0;
    this.#expiries.delete(code);
    return this.#now() < expiresAt;
  }
}
