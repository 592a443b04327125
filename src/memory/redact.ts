import { REDACTED as MARK, withoutHeldSecrets } from "../config/held-secrets.ts";

const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,32}PRIVATE KEY[A-Z ]{0,8}-----(?:[\s\S]{0,8192}?-----END [A-Z ]{0,52}-----|[\s\S]{0,8192})/g;

const KEY_FORMATS: readonly (readonly [prefix: RegExp, rest: RegExp])[] = [
  [/tlk_/, /[\w-]{16}/], // a client key of ours
  [/sk-/, /[\w-]{16}/], // OpenAI, Anthropic, OpenRouter, DeepSeek
  [/[sr]k_(?:live|test)_/, /\w{16}/], // Stripe
  [/gh[pousr]_|github_pat_/, /\w{20}/],
  [/glpat-/, /[\w-]{16}/],
  [/xox[abeprs]-/, /[\w-]{10}/], // Slack
  [/AIza/, /[\w-]{30}/], // Google, as are the next two
  [/ya29\./, /[\w.-]{20,4096}/],
  [/GOCSPX-/, /[\w-]{20}/],
  [/AKIA|ASIA/, /[A-Z0-9]{16}/], // AWS
  [/npm_|hf_|gsk_|whsec_|xai-/, /[A-Za-z0-9]{30}/],
  [/pypi-/, /[\w-]{50}/],
  [/eyJ/, /[\w-]{8,4096}\.[\w-]{8,16384}\./], // JSON Web Token
];
/** A key begins a word, or follows an escape or a colour code. */
const KEY_START = String.raw`(?:(?<![\w-])|\\[nrt]|\x1b\[[\d;]{0,16}m)`;
/** Each looks back only once it has found its prefix. Looking back from every character took three times as long. */
const KEYS = KEY_FORMATS.map(
  ([{ source: prefix }, { source: rest }]) => `(?:${prefix})(?<=${KEY_START}(?:${prefix}))${rest}`,
);
const KEY = new RegExp(`(?:${KEYS.join("|")})[\\w-]*`, "g");

const URL_PASSWORD = /(:\/\/[^\s:/@]{0,128}:)[^\s/"']{1,256}(?=@)/g;
const AUTHORIZATION =
  /(authorization[\\"']{0,2} ?[:=] ?[\\"']{0,2}(?:basic|bearer|token) |\bbearer (?=[\w.~+/-]{20}))[\w.~+/=-]+/gi;

const ASSIGNMENT =
  /((?:passw(?:or)?d|passphrase|secret|token|(?:api|access|secret|private|account)[_-]?key)[\\"']{0,2}([ \t]{0,4}[:=][ \t]{0,4}))(?:(\\?["'])(?!\3)([^\n]{1,1024}?)(?=\3)|([^\s"'`\\,;&)}\]]{4,}))/gi;

/** Each takes linear time, since any repetition in it is bounded or comes last, where nothing can fail and retry it. */
export const SECRET_PATTERNS = [PRIVATE_KEY, KEY, URL_PASSWORD, AUTHORIZATION, ASSIGNMENT];

/** Tells `PASSWORD=hunter` and `token: 8f2k1x` from source code such as `token = read(file)` and `password: string`. */
function isLiteral(value: string, separator: string): boolean {
  if (/^[$<{[=]|\(|^(?:true|false|null|none|\d{1,5})$/i.test(value)) return false;
  return separator === "=" || /\d/.test(value) || /^[^.]{20,}$/.test(value);
}

function redactAssignment(
  whole: string,
  name: string,
  separator: string,
  quote: string | undefined,
  _quoted: string | undefined,
  bare: string | undefined,
): string {
  if (bare === undefined) return `${name}${quote}${MARK}`;
  return isLiteral(bare, separator) ? name + MARK : whole;
}

/** Replaces the gateway's own secrets, known key formats, and values whose name or position gives them away. */
export function redactSecrets(text: string): string {
  return withoutHeldSecrets(text)
    .replace(PRIVATE_KEY, MARK)
    .replace(KEY, MARK)
    .replace(URL_PASSWORD, `$1${MARK}`)
    .replace(AUTHORIZATION, `$1${MARK}`)
    .replace(ASSIGNMENT, redactAssignment);
}
