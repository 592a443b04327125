import { type Failure, failureOf } from "../conversation/failure.ts";
import type { Services } from "./services.ts";

/** What to tell the client of an error. One that we did not expect is logged, since the client learns nothing of it. */
export function reportFailure({ observer }: Services, requestId: string, error: unknown): Failure {
  const failure = failureOf(error);
  if (failure.kind === "internal") observer.log.error("A request failed unexpectedly.", { requestId, error });
  return failure;
}
