import { type Document, isDocument } from "./settings.ts";

type Environment = Record<string, unknown>;

const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].flatMap((name) => [name, name.toLowerCase()]);

/** Variables that exempt the gateway from a proxy. Programs differ on which spelling wins, so both get one list. */
export function bypassProxy(url: string, env: Environment): { NO_PROXY: string; no_proxy: string } {
  const hosts = exemptHosts(env);
  // The wildcard counts only when it stands alone.
  const list = hosts.includes("*") ? "*" : [...new Set([...hosts, hostOf(url)])].join(",");
  return { NO_PROXY: list, no_proxy: list };
}

/** Whether an agent with this environment would send its requests for the gateway to a proxy. */
export function isProxied(url: string, env: Environment): boolean {
  const exempt = exemptHosts(env);
  return PROXY_VARIABLES.some((name) => env[name]) && !exempt.includes("*") && !exempt.includes(hostOf(url));
}

/** Undefined unless an agent with these settings would send the gateway's requests to a proxy. */
export function proxyAdvice(url: string, settings: Document): string | undefined {
  const proxied = isProxied(url, { ...process.env, ...(isDocument(settings.env) && settings.env) });
  return proxied ? `Add ${hostOf(url)} to NO_PROXY, or requests for the gateway will go to your proxy.` : undefined;
}

function hostOf(url: string): string {
  return new URL(url).hostname.replace(/^\[|\]$/g, "");
}

function exemptHosts(env: Environment): string[] {
  return `${env.NO_PROXY ?? ""},${env.no_proxy ?? ""}`.split(/[\s,]+/).filter(Boolean);
}
