import { type Failure, failureOf } from "../conversation/failure.ts";
import { memoize } from "../memo/memoize.ts";
import type { Services } from "./services.ts";

const REPEAT_AFTER_MS = 60_000;

const lastLogged = memoize((_: Services) => new Map<string, number>());

const isStoreFault = ({ code }: Failure) => code?.startsWith("store_") === true;

/** What to tell the client of an error. The operator hears of those that are the gateway's own. */
export function reportFailure(services: Services, requestId: string, error: unknown): Failure {
  const { log } = services.observer;
  const failure = failureOf(error);
  const { code = "" } = failure;
  if (failure.kind === "internal") log.error("A request failed unexpectedly.", { requestId, error });
  // These hit every request for as long as they last, and their messages never quote one.
  if (isStoreFault(failure) || code === "at_capacity") {
    const last = lastLogged(services).get(code);
    if (last === undefined || services.now() - last >= REPEAT_AFTER_MS) {
      lastLogged(services).set(code, services.now());
      log.warn(failure.message, { code });
    }
  }
  return failure;
}

/** A store's failure names its address, which is not for whoever can reach the port. */
export function forStranger({ access }: Services, failure: Failure): Failure {
  if (!access.exposed || !isStoreFault(failure)) return failure;
  return { ...failure, message: "The gateway's store is not available. Its log says why." };
}
