import type { LinkName } from "./links.ts";
import type { Mark } from "./marks.ts";

/** All that the checker reads: what the simulators and the clients saw, and nothing of the gateway's. */
export interface Evidence {
  /** By the number that the reply's marks carry. */
  readonly requests: Request[];
  /** Each opaque value that a simulator issued, and the request that it answered. */
  readonly values: Map<string, number>;
  /** The simulators' own complaints. A request that one refuses never reaches `requests`. */
  readonly complaints: string[];
  readonly conversations: Map<string, Conversation>;
  readonly turns: Turn[];
  readonly refreshes: Refresh[];
  /** The last words of each gateway that ended without being killed. */
  readonly crashes: string[];
}

/** A valid request that reached a simulator. */
export interface Request {
  readonly provider: string;
  readonly account: string;
  readonly model: string;
  /** Those of the history, in order, but for the ones in tool results. */
  readonly marks: readonly Mark[];
  /** The marks in recall's results. */
  readonly recalled: readonly Mark[];
  readonly values: readonly string[];
  readonly isSummary: boolean;
  /** The simulator refused its opaque values, as a fault. */
  readonly refusedValues: boolean;
}

export interface Conversation {
  readonly tenant: string;
  readonly description: string;
  readonly acknowledged: Mark[];
  /** The client's history before each compaction, and at the end. */
  readonly histories: Mark[][];
  readonly isSubAgent?: boolean;
  underWay?: boolean;
  /** Why the client gave up. */
  stuck?: string;
}

export interface Turn {
  readonly conversation: string;
  readonly endings: number;
  readonly ok: boolean;
  /** Why it may lack an ending. */
  readonly excuse?: "disconnected" | "killed" | undefined;
  readonly error?: string | undefined;
  readonly link?: LinkName;
  /** Whether it named an earlier response and sent only what was new. */
  readonly continued?: boolean | undefined;
  /** The gateway said that it does not have that response. */
  readonly forgotten?: boolean;
  /** The client's whole history, and the number of the first reply that it got to it. */
  readonly answered?: { readonly history: readonly Mark[]; readonly by: number } | undefined;
}

export interface Refresh {
  readonly account: string;
  readonly token: string;
  /** Whether the process that sent it was killed before any provider had seen either of the new tokens. */
  interrupted: boolean;
}

export const emptyEvidence = (): Evidence => ({
  requests: [],
  values: new Map(),
  complaints: [],
  conversations: new Map(),
  turns: [],
  refreshes: [],
  crashes: [],
});
