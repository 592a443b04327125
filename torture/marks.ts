import { PIXEL } from "../test/support/pixel.ts";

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

export type Kind =
  | "prompt"
  /** The text ahead of a reply's calls. */
  | "note"
  | "reply"
  | "recall"
  | "search"
  | "summary"
  | "steer"
  | "queue"
  /** The prompt of another tenant who copied the history. */
  | "borrowed"
  | "image"
  /** What a job wrote: an image's description, a search's result, a distilled note. */
  | "sight"
  | "finding"
  | "fact"
  /** Stands for a whole brief. Its number is a digest of the text. */
  | "brief";

export const writeMark = ({ conversation, kind, number }: Mark): string => `[${conversation} ${kind} ${number}]`;

export function readMarks(text: string): Mark[] {
  return [...text.matchAll(/\[(c\d+) ([a-z]+) (\d+)\]/g)].map(([, conversation = "", kind, number]) => ({
    conversation,
    kind: kind as Kind,
    number: Number(number),
  }));
}

/** A PNG in base64, with the mark after its last chunk. */
export const imageWith = (mark: string): string =>
  Buffer.concat([Buffer.from(PIXEL, "base64"), Buffer.from(mark)]).toString("base64");

/** The marks in a request's body, those inside its images included. */
export function marksInBody(body: string): Mark[] {
  const images = body.match(/iVBORw0KGgo[\w+/]+/g) ?? [];
  return readMarks([body, ...images.map((image) => Buffer.from(image, "base64").toString("latin1"))].join());
}

export const isSteering = ({ kind }: Mark): boolean => kind === "steer" || kind === "queue";

/** Whether the model wrote it for the client to see. */
export const isAnswer = ({ kind }: Mark): boolean => kind === "note" || kind === "reply";

/** Whether the client's own history holds it. */
export const isSaid = (mark: Mark): boolean => isAnswer(mark) || mark.kind === "prompt" || mark.kind === "borrowed";

/** Whether it is a call that the gateway answers, out of the client's sight. */
export const isRound = ({ kind }: Mark): boolean => kind === "recall" || kind === "search";

/** Reasoning has no mark, since its text may rightly turn up elsewhere. Its opaque value is traced by this. */
export const thoughtOf = (reply: number): string => `Thought ${reply}.`;

export const replyOfThought = (text: string): number => Number(/^Thought (\d+)\.$/.exec(text)?.[1]);
