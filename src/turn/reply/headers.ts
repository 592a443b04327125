import { type Issuer, nameOf } from "../../conversation/issuer.ts";
import type { Headers } from "../../wire/headers.ts";
import type { ReplyHeaders } from "../ports.ts";

/** Those that describe the provider's connection, encoding or site, and any that would pose as ours. */
const NOT_RELAYED =
  /^(?:connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|content-.*|date|server|via|vary|etag|age|expires|cache-control|set-cookie|alt-svc|strict-transport-security|access-control-.*|cross-origin-.*|nel|report-to|x-throughline-.*)$/;

/** The name of the target that answers, with what the client may have of its headers. */
export function replyHeaders(issuer: Issuer, headers: Headers): ReplyHeaders {
  const relayed: Record<string, string | string[]> = { "x-throughline-target": headerText(nameOf(issuer)) };
  for (const [name, value] of Object.entries(headers))
    if (value !== undefined && !NOT_RELAYED.test(name)) relayed[name] = value;
  return relayed;
}

/** A model's name is the user's text, and a header takes only printable ASCII. */
function headerText(text: string): string {
  return text.toWellFormed().replace(/[^\x20-\x7e]+/g, encodeURIComponent);
}
