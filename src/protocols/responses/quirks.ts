import type { Effort } from "../../conversation/request.ts";
import type { Capabilities } from "../codec.ts";

export interface ResponsesQuirks {
  readonly model: string;
  readonly capabilities: Capabilities;
  readonly maxOutputTokens?: number;
  readonly leastOutputTokens?: number;
  /** The efforts that the model takes, lowest first: none if it does not reason, any if absent. */
  readonly efforts?: readonly Effort[];
  /** `temperature` and `top_p` are refused unless reasoning is off. */
  readonly fixedSampling?: boolean;
  /** Follows the Codex backend's contract: nothing stored, no system role, and fewer parameters. */
  readonly codexBackend?: boolean;
  /** Takes reasoning back as plain text, as servers of open models do. */
  readonly plainReasoning?: boolean;
}
