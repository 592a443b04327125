import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { type Home, readOrCreateSecret } from "./home.ts";

export const secretKeyFile = (home: Home): string => join(home.dir, "secret-key");

/** `THROUGHLINE_SECRET_KEY`, else the key in the home, which is made on first use. */
export function secretKey(home: Home, env: NodeJS.ProcessEnv = process.env): string {
  const file = secretKeyFile(home);
  const given = env.THROUGHLINE_SECRET_KEY?.trim();
  const key = given || readOrCreateSecret(file, () => randomBytes(32).toString("hex"));
  if (/^[0-9a-f]{64}$/i.test(key)) return key;
  throw new Error(
    `${given ? "THROUGHLINE_SECRET_KEY" : file} must be 64 hex digits, as \`openssl rand -hex 32\` gives.`,
  );
}
