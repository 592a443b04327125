import type { Tool } from "./types.ts";

/** One item of a reply, in no protocol's terms. */
export type Output =
  | { type: "reasoning"; text: string; redacted: boolean }
  | { type: "text"; text: string }
  | { type: "call"; id: string; name: string; namespace?: string; tool?: Tool; args: string }
  | { type: "search"; query: string };
