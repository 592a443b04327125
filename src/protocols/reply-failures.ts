import { type Failure, FailureError } from "../conversation/failure.ts";

export const STREAM_CUT: Failure = {
  kind: "cut",
  message: "The provider closed the stream before the reply was complete.",
};

export function malformed(problem: string): FailureError {
  return new FailureError({ kind: "malformed_reply", message: `The provider's stream is broken: ${problem}.` });
}

/** A reader decodes with the same checks as a request gets, but what they find here is the provider's fault. */
export function readingFailure(error: unknown): Failure {
  if (!(error instanceof FailureError)) return malformed("an event cannot be read").failure;
  const { kind, message } = error.failure;
  return kind === "malformed_reply" ? error.failure : malformed(message.replace(/\.$/, "")).failure;
}
