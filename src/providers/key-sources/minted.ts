import { FailureError } from "../../conversation/failure.ts";
import type { Credential } from "../credentials.ts";
import { LOGIN_FAILED } from "../logins.ts";

/** A credential that a program or a cloud's library has just given. */
export interface Minted extends Credential {
  /** In epoch milliseconds. Absent if it does not say. */
  readonly expiresAt?: number;
}

/** The cause is for `doctor` alone: a library's or a program's own words may quote a secret, and clients get the message. */
export function notMinted(message: string, cause?: unknown): FailureError {
  return new FailureError({ kind: "unauthenticated", code: LOGIN_FAILED, message }, { cause });
}

export function bearer(token: string, expiresAt: number | undefined): Minted {
  return { headers: { authorization: `Bearer ${token}` }, secret: token, expiresAt };
}
