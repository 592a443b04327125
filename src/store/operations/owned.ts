/** The tables whose rows go when their thread is deleted or pruned. Each has the columns `tenant` and `thread`. */
export const OWNED = [
  "withheld",
  "splices",
  "splice_memories",
  "inbox",
  "hand_offs",
  "turns",
  "moves",
  "responses",
  "response_items",
  "response_segments",
  "descriptions",
  "cache_prints",
  "captures",
  "capture_parts",
];
