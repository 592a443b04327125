import type { Writable, WritableObject } from "../../wire/json-write.ts";

/** Where one protocol keeps things in a request's body. With it, a mend is written once for all protocols. */
export interface Layout {
  /** The member that holds the history. */
  readonly history: string;
  /** Each of these lists paths, such as `tools[].function.parameters`. */
  readonly toolSchemas: readonly string[];
  readonly outputSchemas: readonly string[];
  readonly efforts: readonly string[];
  readonly limits: readonly string[];
  /** Members that turn thinking off, laid over the body's own. */
  readonly thinkingOff: WritableObject;
  readonly toolChoice: string;
  readonly stop?: string;
  /** The type of a part that holds the user's text. Absent where messages have no `content`. */
  readonly textPart?: string;
  userMessage(text: string): Writable;
  /** Adds to the system prompt. */
  instruct(body: WritableObject, text: string): WritableObject;
}
