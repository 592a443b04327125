import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { FailureError } from "../conversation/failure.ts";

const FORMAT = "v1.";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/**
 * Encrypts credentials with a key that is kept outside the database. `context` names the value's place, such as an
 * account's id, so that it cannot be moved to another row.
 */
export interface Secrets {
  encrypt(text: string, context: string): string;
  /** Throws an `unavailable` failure if the key or the context is not the one that it was encrypted with. */
  decrypt(encrypted: string, context: string): string;
}

export function createSecrets(secretKey: () => string): Secrets {
  let cached: Buffer | undefined;
  const key = () => (cached ??= Buffer.from(secretKey(), "hex"));
  return {
    encrypt(text, context) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv("aes-256-gcm", key(), nonce).setAAD(Buffer.from(context));
      const body = Buffer.concat([cipher.update(text, "utf8"), cipher.final()]);
      return FORMAT + Buffer.concat([nonce, cipher.getAuthTag(), body]).toString("base64url");
    },
    decrypt(encrypted, context) {
      const secret = key();
      const bytes = Buffer.from(encrypted.slice(FORMAT.length), "base64url");
      try {
        const nonce = bytes.subarray(0, NONCE_BYTES);
        const cipher = createDecipheriv("aes-256-gcm", secret, nonce, { authTagLength: TAG_BYTES });
        cipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
        return Buffer.concat([cipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), cipher.final()]).toString();
      } catch (cause) {
        const message =
          "A stored credential was encrypted with another secret key. Give every node the same " +
          "THROUGHLINE_SECRET_KEY, or add the account again.";
        throw new FailureError({ kind: "unavailable", code: "secret_key_mismatch", message }, { cause });
      }
    },
  };
}
