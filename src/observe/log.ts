import { FailureError } from "../conversation/failure.ts";

export type LogLevel = "info" | "warn" | "error";

/** Ids, names, counts and kinds: never a secret, a provider's message or anything said in a conversation. */
export interface LogFields {
  readonly requestId?: string;
  /** Whatever was thrown. Its message is left out. */
  readonly error?: unknown;
  readonly [name: string]: unknown;
}

/** Writes one JSON object a line, and never throws. */
export type Log = Record<LogLevel, (message: string, fields?: LogFields) => void>;

const MAX_FRAMES = 8;
const MAX_CAUSES = 3;

export function createLog(write: (line: string, level: LogLevel) => void, now: () => number): Log {
  const at = (level: LogLevel) => (message: string, fields?: LogFields) => {
    try {
      const error = fields?.error === undefined ? undefined : describeError(fields.error, MAX_CAUSES);
      const entry = { time: new Date(now()).toISOString(), level, message, ...fields, error };
      write(`${JSON.stringify(entry)}\n`, level);
    } catch {
      // Watching never changes the answer.
    }
  };
  return { info: at("info"), warn: at("warn"), error: at("error") };
}

/** An error's message may quote its input, as those of JSON.parse and of database drivers do. */
function describeError(error: unknown, causes: number): object {
  if (!(error instanceof Error)) return { name: typeof error };
  const code = error instanceof FailureError ? error.failure.kind : "code" in error ? error.code : undefined;
  return {
    name: error.name,
    code: typeof code === "string" && /^\w{1,48}$/.test(code) ? code : undefined,
    stack: framesOf(error),
    cause: error.cause !== undefined && causes > 0 ? describeError(error.cause, causes - 1) : undefined,
  };
}

/** The stack opens with the message, whose own lines may look like frames. */
function framesOf({ stack = "", message }: Error): string[] {
  const start = stack.indexOf(message);
  if (start < 0) return [];
  const lines = stack.slice(start + message.length).split("\n");
  return lines.flatMap((line) => /^ {4}at (.*)/.exec(line)?.[1] ?? []).slice(0, MAX_FRAMES);
}
