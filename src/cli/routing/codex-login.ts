import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openHome } from "../../config/home.ts";
import { readFileIfPresent } from "../../config/write-file.ts";
import { asFields, type Fields, parseJson } from "../../wire/unknown.ts";
import { runAgent } from "../agents/agent-process.ts";
import { codex } from "../agents/codex.ts";

/**
 * Runs the user's own `codex login` in a folder of ours, and returns its tokens. Sharing Codex's usual login would
 * sign it out, since whoever refreshes first spends the token.
 */
export async function signIn(args: readonly string[]): Promise<Fields> {
  const folder = mkdtempSync(join(openHome().dir, "login-"));
  try {
    const inFile = ["-c", "cli_auth_credentials_store=file"];
    const code = await runAgent(codex, ["login", ...inFile, ...args], { ...process.env, CODEX_HOME: folder });
    if (code !== 0) throw new Error(`\`codex login\` ended with status ${code}, so no account was added.`);
    const tokens = asFields(asFields(parseJson(readFileIfPresent(join(folder, "auth.json")) ?? ""))?.tokens);
    if (tokens) return tokens;
    throw new Error('That was not a ChatGPT login. An API key goes in a provider\'s "apiKey".');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
