import { invalidRequest } from "../conversation/failure.ts";

/**
 * What `throughline run` tells the gateway about one launch of an agent. It travels as names and values at the start of
 * the base URL's path, as in `/p/L3Nydi9hY21l/wait/28800000/v1/responses`, since Codex's built-in provider takes an
 * address and no header.
 */
export interface Launch {
  /** Where the agent was started. */
  readonly folder?: string;
  readonly id?: string;
  /** In place of `limits.waitMs`. */
  readonly waitMs?: number;
  /** How often the agent has been set to retry one request. */
  readonly retries?: number;
  /** The thread whose work the launch's first thread takes over. */
  readonly from?: string;
}

const PAIR = /^\/(p|launch|wait|retries|from)\/([^/?]*)/;
const NO_LAUNCH: Launch = {};

export function launchPath({ folder, id, waitMs, retries, from }: Launch): string {
  const encoded = (text: string | undefined) => text && Buffer.from(text).toString("base64url");
  const pairs = { p: encoded(folder), launch: id, wait: waitMs, retries, from: encoded(from) };
  return Object.entries(pairs)
    .map(([name, value]) => (value === undefined ? "" : `/${name}/${value}`))
    .join("");
}

/** Parts a request's URL into the launch at its start and the rest. Throws if a value cannot be read. */
export function splitLaunch(url: string): { launch: Launch; rest: string } {
  let launch = NO_LAUNCH;
  let rest = url;
  for (let pair = PAIR.exec(rest); pair !== null; pair = PAIR.exec(rest)) {
    const [whole, name = "", value = ""] = pair;
    launch = { ...launch, ...readPair(name, value) };
    rest = rest.slice(whole.length);
  }
  return { launch, rest };
}

function readPair(name: string, value: string): Launch {
  const refusal = (form: string) => invalidRequest(`In the base URL, /${name}/ must be followed by ${form}.`);
  if (name === "p" || name === "from") {
    const text = Buffer.from(value, "base64url").toString();
    // Node decodes anything, so only a value that comes back the same was base64url of UTF-8.
    const isFaithful = Buffer.from(text).toString("base64url") === value.replace(/=+$/, "");
    const meant = name === "p" ? "a folder's path" : "a thread's id";
    if (!isFaithful || !/^[^\0]+$/.test(text)) throw refusal(`${meant} in base64url`);
    return name === "p" ? { folder: text } : { from: text };
  }
  if (name === "launch") {
    if (!/^[\w-]{1,64}$/.test(value)) throw refusal("up to 64 letters, digits, _ and -");
    return { id: value };
  }
  if (!/^\d{1,15}$/.test(value)) throw refusal("a whole number");
  return name === "wait" ? { waitMs: Number(value) } : { retries: Number(value) };
}
