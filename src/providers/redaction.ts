import { REDACTED, secretsInSettings, withoutHeldSecrets } from "../config/held-secrets.ts";
import type { Failure } from "../conversation/failure.ts";
import type { Headers } from "../wire/headers.ts";

/** Anything shorter is a placeholder, such as `ollama`, that may well be a word of the message. */
const SHORTEST_SECRET = 8;

export type Redact = (text: string) => string;

/** Takes the credentials of one request out of a text, since a provider may quote them back. */
export function redactorFor(url: string, headers: Headers): Redact {
  let spellings: string[] | undefined;
  return (text) => {
    spellings ??= secretsInSettings({ baseUrl: url, headers })
      .filter((secret) => secret.length >= SHORTEST_SECRET)
      .flatMap((secret) => [secret, secret.replaceAll("/", "\\/"), encodeURIComponent(secret.toWellFormed())]);
    return withoutHeldSecrets(spellings.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text));
  };
}

/** Any of its texts may be the provider's own. */
export function redactFailure(failure: Failure, redact: Redact): Failure {
  const { message, code, param, upstream, frame } = failure;
  return {
    ...failure,
    message: redact(message),
    ...(code && { code: redact(code) }),
    ...(param && { param: redact(param) }),
    ...(upstream && { upstream: { ...upstream, body: redact(upstream.body) } }),
    ...(frame && { frame: { ...frame, data: redact(frame.data) } }),
  };
}
