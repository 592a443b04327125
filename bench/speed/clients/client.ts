import { sourceText } from "../content.ts";

/** A reply as a client keeps it. */
export interface Said {
  /** For the history, in the client's protocol. */
  readonly items: readonly object[];
  readonly text: string;
  readonly call?: { readonly id: string; readonly name: string; readonly input: string };
  readonly complete: boolean;
}

/** A reply and its tool's output, as entries of a history. Each starts with a comma. */
export interface Step {
  readonly bytes: Buffer;
  /** Its form at the end of a history, where a cache breakpoint may sit on it. */
  readonly last: Buffer;
}

export interface Opening {
  readonly model: string;
  readonly instructions: string;
  readonly tools: readonly { readonly name: string; readonly description: string }[];
  readonly prompt: string;
}

/** How one kind of agent talks. */
export interface Client {
  readonly name: "Responses" | "Messages";
  readonly path: string;
  /** Marks the first event that carries the reply's text. */
  readonly textDelta: string;
  headers(thread: string): Record<string, string>;
  /** What goes before and after the steps. */
  envelope(opening: Opening, thread: string): readonly [head: Buffer, tail: Buffer];
  step(said: Said, output: string): Step;
  read(events: readonly string[]): Said;
  /** A reply that no gateway has seen. */
  invent(serial: string): Said;
}

export const PARAMETERS = {
  type: "object",
  properties: { command: { type: "string", description: "What to run." } },
  required: ["command"],
  additionalProperties: false,
};

export const entries = (values: readonly object[]): Buffer => Buffer.from(`,${JSON.stringify(values).slice(1, -1)}`);

export function toolsOf(names: readonly string[], bytes: number): Opening["tools"] {
  return names.map((name) => ({ name, description: sourceText(bytes / names.length, 0) }));
}
