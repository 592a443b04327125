import type { KeyPath, Mistake } from "./mistakes.ts";

const HEADER_VALUE = /^[\x20-\x7e]+$/;

export interface Findings {
  readonly mistakes: Mistake[];
  readonly warnings: Mistake[];
}

/** The variable that a whole value of the form `$NAME` or `${NAME}` stands for. */
export function variableOf(value: string): string | undefined {
  const match = /^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})$/.exec(value);
  return match?.[1] ?? match?.[2];
}

/** Undefined if the value names a variable that is unset or empty. */
export function expand(value: string, env: NodeJS.ProcessEnv): string | undefined {
  const variable = variableOf(value);
  return variable === undefined ? value : env[variable]?.trim() || undefined;
}

/**
 * Reads one provider's values, and notes what is wrong with them. An unset variable is no mistake, and takes only its own
 * provider out of service: a service's environment often lacks one.
 */
export class ProviderReader {
  /** The first reason why the provider can take no request. */
  unusable: string | undefined;
  readonly #name: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #findings: Findings;

  constructor(name: string, env: NodeJS.ProcessEnv, findings: Findings) {
    this.#name = name;
    this.#env = env;
    this.#findings = findings;
  }

  refuse(message: string, ...path: KeyPath): void {
    this.#findings.mistakes.push({ path: ["providers", this.#name, ...path], message });
  }

  lack(message: string, path: KeyPath, required = true): undefined {
    this.#findings.warnings.push({ path: ["providers", this.#name, ...path], message });
    if (required) this.unusable ??= message;
  }

  /** The value of the first of these variables that is set. */
  variable(...names: string[]): string | undefined {
    return names.map((name) => expand(`$${name}`, this.#env)).find(Boolean);
  }

  text(value: string, path: KeyPath, required = true): string | undefined {
    return expand(value, this.#env) ?? this.lack(`${value} is not set in the gateway's environment`, path, required);
  }

  header(value: string, path: KeyPath, required = true): string | undefined {
    const expanded = this.text(value, path, required);
    if (expanded && !HEADER_VALUE.test(expanded)) this.refuse("has a character that a header cannot carry", ...path);
    return expanded;
  }

  /** Empty if it cannot be read. */
  url(value: string, ...path: KeyPath): string {
    const expanded = this.text(value, path);
    const url = expanded && normalizeUrl(expanded);
    if (expanded && !url) this.refuse("expected an http:// or https:// URL with no user name or password", ...path);
    return url ?? "";
  }
}

/** Spellings of one address must give one destination, or a cosmetic edit would strip a thread's reasoning. */
function normalizeUrl(text: string): string | undefined {
  if (!URL.canParse(text)) return undefined;
  const url = new URL(text);
  if (!/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  return url.origin + url.pathname.replace(/\/+$/, "") + url.search;
}
