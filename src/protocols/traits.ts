import type { Protocol } from "../conversation/items.ts";

/** What the layers above a codec need to know about its protocol. They ask for a trait, never for a protocol's name. */
export interface Traits {
  /** A reply is one message, so its texts come back joined. */
  readonly joinsText: boolean;
  /** Reasoning is plain text with no seal to hold a handle of ours, and clients drop, trim or merge it. */
  readonly dropsReasoning: boolean;
  /** Items have ids that only their issuer accepts. */
  readonly hasItemIds: boolean;
  /** A provider may encrypt some of a call's arguments. */
  readonly sealsArguments: boolean;
  /** Its clients may choose among OpenAI's models, so the retention switches are meant for them. */
  readonly followsRetention: boolean;
  /** All models of one account read the same reasoning. */
  readonly sharesReasoning: boolean;
  /** Reasoning is refused in a request that lacks the tools which it was written with. */
  readonly reasoningNeedsTools: boolean;
  /** The gap between keep-alives once a reply has been silent for a while, if its clients need a longer one. */
  readonly lateKeepAliveMs?: number;
}

const NONE: Traits = {
  joinsText: false,
  dropsReasoning: false,
  hasItemIds: false,
  sealsArguments: false,
  followsRetention: false,
  sharesReasoning: false,
  reasoningNeedsTools: false,
};

/** By name, because a stored issuer has nothing else of its codec. */
export const TRAITS: Readonly<Record<Protocol, Traits>> = {
  responses: { ...NONE, hasItemIds: true, sealsArguments: true, followsRetention: true },
  // Claude Code gives up five minutes after the 30th or so of the pings that it counts, which is one in ten seconds.
  messages: { ...NONE, sharesReasoning: true, reasoningNeedsTools: true, lateKeepAliveMs: 30_000 },
  chat: { ...NONE, joinsText: true, dropsReasoning: true, followsRetention: true },
  gemini: NONE,
};
