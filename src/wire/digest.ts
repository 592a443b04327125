import { hash } from "node:crypto";

/** 132 bits of SHA-256, in characters that are legal in every protocol's ids. */
export function digest(text: string | NodeJS.TypedArray): string {
  return hash("sha256", text, "base64url").slice(0, 22);
}
