import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { printable } from "./output.ts";

export interface Interview {
  /** The answer, trimmed. An empty one gives `fallback`. */
  ask(question: string, fallback?: string): Promise<string>;
  /** The same, but what is typed does not show. */
  askSecret(question: string): Promise<string>;
  /** The same, but piped answers may end before it, which counts as an empty one. */
  askOptional(question: string): Promise<string>;
  confirm(question: string): Promise<boolean>;
}

export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Puts questions on standard error and reads one line for each, from a terminal or a pipe. */
export async function interview<Result>(conduct: (interview: Interview) => Promise<Result>): Promise<Result> {
  let isMuted = false;
  const output = new Writable({
    write(chunk, _encoding, done) {
      if (!isMuted) process.stderr.write(chunk);
      done();
    },
  });
  // No history, which would bring a secret back with the up arrow.
  const terminal = createInterface({ input: process.stdin, output, terminal: isInteractive(), historySize: 0 });
  // Unlike `question`, the iterator keeps the lines that arrive before they are asked for.
  const lines = terminal[Symbol.asyncIterator]();

  async function read(prompt: string, { isSecret = false, isOptional = false } = {}): Promise<string> {
    if (isInteractive()) {
      terminal.setPrompt(printable(prompt));
      terminal.prompt();
    } else process.stderr.write(printable(prompt));
    isMuted = isSecret;
    const line = await lines.next();
    isMuted = false;
    if (isSecret || line.done || !isInteractive()) process.stderr.write("\n");
    if (line.done && isOptional && !isInteractive()) return "";
    if (line.done) throw new Error("There was no answer, so nothing was changed.");
    return line.value.trim();
  }

  try {
    return await conduct({
      ask: async (question, fallback = "") => (await read(`${question}${fallback && ` [${fallback}]`}: `)) || fallback,
      askSecret: (question) => read(`${question}: `, { isSecret: true }),
      askOptional: (question) => read(`${question}: `, { isOptional: true }),
      confirm: async (question) => /^y(es)?$/i.test(await read(`${question} [y/N] `)),
    });
  } finally {
    terminal.close();
  }
}

/** Asks a yes-or-no question on the terminal. With nobody there to answer, the answer is no. */
export async function confirm(question: string): Promise<boolean> {
  return isInteractive() && interview((asking) => asking.confirm(question));
}
