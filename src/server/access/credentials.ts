import { invalidRequest } from "../../conversation/failure.ts";
import { NO_LOGIN } from "../../providers/credentials.ts";
import { type Headers, header } from "../../wire/headers.ts";
import { KEY_PREFIX } from "./keys.ts";

export interface Credentials {
  /** A client key or the admin token, not yet checked. */
  readonly ours: string | undefined;
  /** The headers without it. A credential that is still among them is the client's own login. */
  readonly headers: Headers;
}

/** Parts what is meant for the gateway from what may go on to a provider. */
export function splitCredentials(all: Headers, isAdminToken: (token: string) => boolean): Credentials {
  const bearer = header(all, "authorization")?.replace(/^Bearer(\s+|$)/i, "");
  const [first, second] = [bearer, header(all, "x-api-key")].filter((token) => token && token !== NO_LOGIN);
  if (second !== undefined && second !== first) {
    throw invalidRequest(
      "The x-api-key and Authorization headers hold different credentials. Send only one; " +
        "a client key beside a login goes in x-throughline-key.",
    );
  }
  const usual = first !== undefined && (first.startsWith(KEY_PREFIX) || isAdminToken(first)) ? first : undefined;
  const beside = header(all, "x-throughline-key");
  if (usual !== undefined && beside !== undefined && usual !== beside) {
    throw invalidRequest("The x-throughline-key header and the usual one hold different client keys. Send only one.");
  }

  const ours = beside ?? usual;
  const headers = { ...all };
  delete headers["x-throughline-key"];
  if (!bearer || bearer === NO_LOGIN || bearer === ours) delete headers.authorization;
  // Some clients repeat their key in headers of their own, and unknown headers pass through to the provider.
  for (const [name, value] of Object.entries(headers)) {
    if (typeof value !== "string") continue;
    if (value === NO_LOGIN || value === ours || (ours?.startsWith(KEY_PREFIX) && value.includes(ours))) {
      delete headers[name];
    }
  }
  return { ours, headers };
}
