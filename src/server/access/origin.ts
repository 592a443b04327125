import { FailureError } from "../../conversation/failure.ts";
import { type Headers, header } from "../../wire/headers.ts";

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i;

export const isLoopback = (host: string): boolean => LOOPBACK.test(host);

const forbidden = (message: string) => new FailureError({ kind: "forbidden", message });

/** A browser says where a request comes from. Only the gateway's own pages may make one. */
export function checkOrigin(headers: Headers): void {
  const origin = header(headers, "origin");
  const site = header(headers, "sec-fetch-site");
  // A page cannot forge this header, and it is still right behind a proxy that rewrites Host.
  if (site === "same-origin") return;
  const foreign =
    origin === undefined
      ? site !== undefined && site !== "none"
      : !URL.canParse(origin) || new URL(origin).host !== header(headers, "host")?.toLowerCase();
  if (foreign) throw forbidden("The request's Origin is another site. A web page cannot use this gateway.");
}

/** A page can point its own name at 127.0.0.1, and so become the same origin. Its name is then still in Host. */
export function checkHost(headers: Headers): void {
  if (isLoopback((header(headers, "host") ?? "").replace(/:\d+$/, ""))) return;
  throw forbidden("The Host header must be localhost or a loopback address, until client keys exist.");
}
