/**
 * Everything that is said in a run carries a mark, such as `[c12 reply 345]`. A history can then be read as a list of
 * marks, whichever protocol it travelled in.
 */
export interface Mark {
  readonly conversation: string;
  readonly kind: Kind;
  /** The items of one reply share a number. Steering is numbered in the order in which it was acknowledged. */
  readonly number: number;
}

/** A `note` is the text ahead of a reply's calls. `borrowed` is the prompt of another tenant who copied the history. */
export type Kind = "prompt" | "note" | "reply" | "recall" | "summary" | "steer" | "queue" | "borrowed";

export const writeMark = ({ conversation, kind, number }: Mark): string => `[${conversation} ${kind} ${number}]`;

export function readMarks(text: string): Mark[] {
  return [...text.matchAll(/\[(c\d+) ([a-z]+) (\d+)\]/g)].map(([, conversation = "", kind, number]) => ({
    conversation,
    kind: kind as Kind,
    number: Number(number),
  }));
}

export const isSteering = ({ kind }: Mark): boolean => kind === "steer" || kind === "queue";

/** Whether the model wrote it for the client to see. */
export const isAnswer = ({ kind }: Mark): boolean => kind === "note" || kind === "reply";

/** Reasoning has no mark, since its text may rightly turn up elsewhere. Its opaque value is traced by this. */
export const thoughtOf = (reply: number): string => `Thought ${reply}.`;

export const replyOfThought = (text: string): number => Number(/^Thought (\d+)\.$/.exec(text)?.[1]);
