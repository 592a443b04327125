import { FailureError } from "../../conversation/failure.ts";

const MIB = 1024 * 1024;

export const MAX_BODY_BYTES = 64 * MIB;

export function tooLarge(when = ""): FailureError {
  return new FailureError({
    kind: "too_large",
    message: `The body is larger than ${MAX_BODY_BYTES / MIB} MiB${when}.`,
  });
}
