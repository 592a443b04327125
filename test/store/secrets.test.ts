import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { locateHome } from "../../src/config/home.ts";
import { secretKey } from "../../src/config/secret-key.ts";
import { createSecrets } from "../../src/store/secrets.ts";

const secrets = createSecrets(() => "ab".repeat(32));

test("a credential comes back only with its key, in its place, and unaltered", () => {
  const encrypted = secrets.encrypt("refresh-tøken", "account a");
  expect(secrets.decrypt(encrypted, "account a")).toBe("refresh-tøken");
  expect(secrets.encrypt("refresh-tøken", "account a")).not.toBe(encrypted);
  expect(() => secrets.decrypt(encrypted, "account b")).toThrow("THROUGHLINE_SECRET_KEY");
  expect(() => secrets.decrypt(encrypted.slice(0, -4), "account a")).toThrow("THROUGHLINE_SECRET_KEY");
  expect(() => createSecrets(() => "cd".repeat(32)).decrypt(encrypted, "account a")).toThrow("another secret key");
});

test("a single node makes its own key and keeps it; a given one wins, and must be well formed", () => {
  const home = locateHome(mkdtempSync(join(tmpdir(), "throughline-home-")));
  onTestFinished(() => rmSync(home.dir, { recursive: true }));
  expect(secretKey(home, {})).toMatch(/^[0-9a-f]{64}$/);
  expect(secretKey(home, {})).toBe(secretKey(home, {}));
  expect(secretKey(home, { THROUGHLINE_SECRET_KEY: `${"AB".repeat(32)}\r\n` })).toBe("AB".repeat(32));
  expect(() => secretKey(home, { THROUGHLINE_SECRET_KEY: "short" })).toThrow("must be 64 hex digits");
});
