import type { Effort } from "../../conversation/request.ts";

/** What one model takes. */
export interface GeminiQuirks {
  readonly model: string;
  readonly maxOutputTokens: number;
  /** Measured in levels or in tokens. A smallest budget of zero means that thinking can be turned off. */
  readonly thinking:
    | { readonly levels: readonly Effort[] }
    | { readonly smallestBudget: number; readonly largestBudget: number }
    | undefined;
  /** Whether the first call of each step must carry a signature. */
  readonly requiresSignatures: boolean;
  readonly callIds: boolean;
  readonly mediaInResults: boolean;
  /** Whether functions may be offered together with search, or with a JSON reply. */
  readonly combinesTools: boolean;
  readonly images: boolean;
}
