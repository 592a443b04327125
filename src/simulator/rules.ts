/** Behaviour that no source confirms, or that varies by account. On where the real provider very likely does it. */
export const defaultRules = {
  /** Fields and content types of another protocol, illegal tool names and values out of range are refused. */
  shapes: true,
  /** OpenAI's reasoning models refuse `temperature` and `top_p`. */
  samplingRefused: true,
  /** Responses: a call or message id is refused without the reasoning item that it came with. */
  itemNeedsReasoning: false,
  /** Responses: another account's reasoning is refused. Off, it is accepted, and still counted as foreign. */
  reasoningBoundToAccount: true,
  /** The Codex backend requires `instructions`. */
  instructionsRequired: false,
  /** Anthropic, Chat: every call is answered at once, and every result has its call. */
  toolPairing: true,
  /** Anthropic, Gemini: empty text and empty messages are refused. */
  emptyContent: true,
  /** Anthropic: a `system` message follows a user turn, and is last or followed by an assistant turn. */
  systemPlacement: true,
  /** Anthropic: thinking under a changed prefix is a 400. Off, it is dropped with a 200. */
  prefixMismatchRefused: true,
  /** Gemini: a signature is valid only for the key and model that issued it. */
  signatureBoundToIssuer: true,
  /** Gemini: Vertex's rule, which takes only the first of the two dummy signatures. */
  oneDummyOnly: false,
};

export type Rules = typeof defaultRules;
