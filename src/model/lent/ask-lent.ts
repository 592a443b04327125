import { FailureError } from "../../conversation/failure.ts";
import { nameOf } from "../../conversation/issuer.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import { IDENTITY_HEADERS } from "../../providers/credentials.ts";
import type { Target } from "../../providers/target.ts";
import type { Headers } from "../../wire/headers.ts";
import { type Answer, askModel } from "../ask.ts";
import { type CallOptions, Unsuitable } from "../call.ts";
import type { JobCall } from "../jobs.ts";

const LACKS = { webSearch: "cannot search the web", images: "cannot read images" };

export interface Terms {
  /** A target without it is passed over: it would answer, and make the answer up. */
  readonly needs?: keyof typeof LACKS;
  readonly timeoutMs: number;
  /** The client's. Only its login is used, by a provider that forwards one. The rest belong to the thread. */
  readonly headers: Headers;
}

export function requireAbility(target: Target, needs: Terms["needs"], { mending }: CallOptions): void {
  if (needs === undefined || mending.codecFor(target).capabilities[needs]) return;
  throw new Unsuitable({ kind: "invalid_request", message: `${nameOf(target.issuer)} ${LACKS[needs]}.` });
}

/** Asks the model that the user has named for a job. Running out of time ends this call, and not the turn. */
export async function askLent({ plan, calls }: JobCall, request: ModelRequest, terms: Terms): Promise<Answer> {
  const deadline = new AbortController();
  const late = new FailureError({ kind: "timeout", message: `${plan.model} did not answer in time.` });
  const timer = setTimeout(() => deadline.abort(late), terms.timeoutMs);
  const login = Object.fromEntries(IDENTITY_HEADERS.map((name) => [name, terms.headers[name]]));
  const requestFor = (target: Target) => {
    requireAbility(target, terms.needs, calls);
    return request;
  };
  try {
    return await askModel(
      plan,
      requestFor,
      { ...calls, signal: AbortSignal.any([calls.signal, deadline.signal]) },
      login,
    );
  } finally {
    clearTimeout(timer);
  }
}
