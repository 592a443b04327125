import { FailureError } from "../conversation/failure.ts";

/** A turn's controller. It is aborted, with a `FailureError`, when the client leaves or time is up. */
export function withDeadline(clientLeft: AbortSignal, turnMs: number) {
  const controller = new AbortController();
  const leave = () => controller.abort(new FailureError({ kind: "cancelled", message: "The request was cancelled." }));
  const message = `The turn took longer than ${turnMs} ms (timeouts.turnMs).`;
  const deadline = setTimeout(() => controller.abort(new FailureError({ kind: "timeout", message })), turnMs);
  if (clientLeft.aborted) leave();
  clientLeft.addEventListener("abort", leave);
  function release(): void {
    clearTimeout(deadline);
    clientLeft.removeEventListener("abort", leave);
  }
  return { controller, release };
}

/** Settles as `work` does, or rejects at once on `signal`. A result that comes later is thrown away. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
