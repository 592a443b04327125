import { describe, expect, it } from "vitest";
import { redactSecrets, SECRET_PATTERNS } from "../../src/memory/redact.ts";

const random = (length) => "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7".repeat(9).slice(0, length);

describe("redaction", () => {
  it.each([
    ["an OpenAI key", "use ", `sk-proj-${random(48)}`, " today"],
    ["a key after an escaped newline", '"a\\n', `sk-ant-api03-${random(60)}`, '"'],
    ["a GitHub token", "", `ghp_${random(36)}`, "."],
    ["a Google key", "?key=", `AIza${random(35)}`, "&alt=sse"],
    ["an AWS key id", "id ", `AKIA${random(16).toUpperCase()}`, ""],
    ["a JSON Web Token", "cookie ", `eyJ${random(20)}.eyJ${random(40)}.${random(43)}`, ";"],
    ["a password in a URL", "postgres://app:", "hunter", "@db.internal/app"],
    ["a password with an @ in a URL", "postgres://app:", "hun@ter", "@db.internal/app"],
    ["an Authorization header", "-H 'Authorization: Basic ", "dXNlcjpwYXNz", "'"],
    ["a bearer token", "Bearer ", random(32), ""],
    ["an environment variable", "export AWS_SECRET_ACCESS_KEY=", `${random(20)}/${random(19)}`, "\nexport A=1"],
    ["a JSON member", '{"password": "', "correct horse", '"}'],
    ["a JSON member inside a JSON string", '"{\\"api_key\\":\\"', "abcdefgh", '\\"}"'],
    ["a quoted value with the other quote in it", 'password = "', "it's mine", '"'],
    ["a YAML value", "db_password: ", "hunter2", "\nport: 5432"],
    ["a private key", "", `-----BEGIN RSA PRIVATE KEY-----\n${random(64)}\n-----END RSA PRIVATE KEY-----`, "\nrest"],
    ["a private key that was cut short", "", `-----BEGIN OPENSSH PRIVATE KEY-----\n${random(64)}`, ""],
  ])("removes %s", (_, before, secret, after) => {
    const redacted = redactSecrets(before + secret + after);
    expect(redacted).toBe(`${before}[redacted]${after}`);
    expect(redactSecrets(redacted)).toBe(redacted);
  });

  it.each([
    "const token = readToken(file);",
    "interface Login { password: string }",
    "if (token === previous) return;",
    "API_KEY=$OPENAI_API_KEY",
    '{"max_tokens": 128000}',
    "the task-runner-with-a-long-name failed",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "https://example.com:8443/a@b",
  ])("leaves %s alone", (text) => {
    expect(redactSecrets(text)).toBe(text);
  });

  it("repeats nothing without a bound but at the end of a pattern, so that no text takes quadratic time", () => {
    const mayRetry = ({ source }: RegExp) => /(\*|\+|,\})(?!\)*$)/.test(source.replace(/\\.|\[(\\.|[^\]])*\]/g, "x"));
    expect([/a\w+@/, /(\s*)=/, /[a-z]{4,}\./].filter(mayRetry)).toHaveLength(3);
    expect(SECRET_PATTERNS.filter(mayRetry)).toEqual([]);
  });
});
