import { asFields, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import { readClaims } from "../credentials.ts";
import { notMinted } from "./minted.ts";

const MOST_OUTPUT_BYTES = 64 * 1024;
const TOKEN = /^[\x21-\x7e]+$/;
/** As the command lines of Azure and Google, and OAuth servers, name them. */
const TOKEN_KEYS = ["accessToken", "access_token", "token"];

export interface PrintedToken {
  readonly token: string;
  readonly expiresAt?: number;
}

/** Runs the program with no shell and no input. It may print a token, or JSON that holds one. */
export async function runForToken(
  command: readonly [string, ...string[]],
  { env, signal, now }: { env: NodeJS.ProcessEnv; signal: AbortSignal; now: () => number },
): Promise<PrintedToken> {
  const output = (await run(command, env, signal)).trim();
  const json = parseJson(output);
  const fields = asFields(json);
  const printed = fields ? TOKEN_KEYS.map((key) => asString(fields[key])).find(Boolean) : (asString(json) ?? output);
  const token = printed?.replace(/^Bearer +/i, "");
  if (!token || !TOKEN.test(token)) {
    const what = output === "" ? "nothing" : "something other than one token, or JSON with an access token";
    throw notMinted(`The apiKeyCommand printed ${what}.`);
  }
  return { token, expiresAt: (fields && statedExpiry(fields, now())) ?? readClaims(token).expiresAt };
}

function statedExpiry({ expires_on, expires_in, token_expiry }: Fields, now: number): number | undefined {
  return [
    Number(expires_on) * 1000,
    now + Number(expires_in ?? undefined) * 1000,
    Date.parse(String(token_expiry)),
  ].find((time) => time > 0);
}

async function run([program, ...args]: readonly [string, ...string[]], env: NodeJS.ProcessEnv, signal: AbortSignal) {
  // On Windows, `az` and `gcloud` are batch files, which Node alone does not find.
  const { default: spawn } = await import("cross-spawn");
  return new Promise<string>((resolve, reject) => {
    const child = spawn(program, args, {
      env,
      signal,
      killSignal: "SIGKILL",
      stdio: ["ignore", "pipe", "pipe"],
      windowsHide: true,
    });
    const printed = { stdout: "", stderr: "" };
    const fail = (problem: string) => {
      reject(notMinted(`The apiKeyCommand ${problem}.`, printed.stderr.trim() || undefined));
      child.kill("SIGKILL");
      child.stdout?.destroy();
      child.stderr?.destroy();
    };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream]?.setEncoding("utf8").on("data", (text: string) => {
        printed[stream] += text;
        if (printed[stream].length > MOST_OUTPUT_BYTES) fail("printed far more than a token");
      });
    }
    child.on("error", ({ code }: NodeJS.ErrnoException) => {
      if (signal.aborted) fail("did not finish in time");
      else fail(code === "ENOENT" ? "names a program that is not on the gateway's PATH" : `could not start (${code})`);
    });
    child.on("close", (code, killedBy) =>
      code === 0 ? resolve(printed.stdout) : fail(`ended with ${code ?? killedBy}`),
    );
  });
}
