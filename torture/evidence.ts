import type { IncomingHttpHeaders } from "node:http";
import { NODE_HEADER } from "./config.ts";
import type { LinkName } from "./links.ts";
import { type Mark, marksInBody } from "./marks.ts";

/** All that the checker reads: what the simulators and the clients saw, and nothing of the gateway's. */
export interface Evidence {
  /** By the number that the reply's marks carry. */
  readonly requests: Request[];
  readonly arrivals: Arrival[];
  readonly calls: Call[];
  /** Each opaque value that a simulator issued, and the request that it answered. */
  readonly values: Map<string, number>;
  /** The simulators' own complaints. A request that one refuses never reaches `requests`. */
  readonly complaints: string[];
  readonly conversations: Map<string, Conversation>;
  readonly asks: Ask[];
  /** In the order in which they ended. */
  readonly turns: Turn[];
  readonly refreshes: Refresh[];
  /** The names of the nodes that the run killed. */
  readonly killed: string[];
  /** The last words of each gateway that ended without being killed. */
  readonly crashes: string[];
}

/** Any request that reached a provider, even one that it turned away. */
export interface Arrival {
  readonly target: string;
  /** Those that anything in its body came from. */
  readonly conversations: readonly string[];
}

/** A `summary` is of a transcript that the gateway wrote. Embeddings are of a recall's `query`, or `index` messages. */
export type Purpose = "turn" | "compaction" | "summary" | "vision" | "search" | "safety" | "notes" | "query" | "index";

/** A request that a model took up, for a conversation or for a job. */
export interface Call {
  readonly purpose: Purpose;
  /** The first is of the conversation that it serves. */
  readonly marks: readonly Mark[];
  /** What it works on: the end of a history, an image, a query, the calls to judge, or stored messages. */
  readonly subjects: readonly string[];
  /** False if the provider was to refuse it or break off. */
  readonly answered: boolean;
  readonly node: string;
  /** How many asks there had been when it came. */
  readonly asksBefore: number;
}

/** A client's request, noted before it is sent. */
export interface Ask {
  readonly number: number;
  readonly conversation: string;
  readonly node: string;
  readonly marks: readonly Mark[];
  readonly isCompaction: boolean;
  /** Why the gateway may not have been able to finish it. */
  cut: "under way" | "disconnected" | "killed" | "store down" | undefined;
}

/** A conversation's valid request that reached a simulator. */
export interface Request {
  readonly provider: string;
  readonly account: string;
  readonly model: string;
  /** Those of the history, in order, but for the ones in tool results. */
  readonly marks: readonly Mark[];
  /** The marks in recall's results. */
  readonly recalled: readonly Mark[];
  /** The marks in its briefs. */
  readonly briefed: readonly Mark[];
  readonly values: readonly string[];
  readonly isSummary: boolean;
  /** The simulator refused its opaque values, as a fault. */
  readonly refusedValues: boolean;
  /** The unknown field for which it was refused. */
  readonly refusedField?: string | undefined;
  /** Whether the reply to it calls nothing. */
  readonly endsRun: boolean;
}

export interface Conversation {
  readonly tenant: string;
  readonly description: string;
  readonly acknowledged: Mark[];
  /** The client's history before each compaction, and at the end. */
  readonly histories: Mark[][];
  readonly isSubAgent?: boolean;
  /** The targets that its project's rule allows, if it has one. */
  readonly allowed?: readonly string[] | undefined;
  readonly wantsVerdicts?: boolean;
  /** How many turns of the run had ended when it began. */
  readonly turnsBefore: number;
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
  /** It named a model that its project's rule does not allow, and was refused for that. */
  readonly barred?: boolean;
  /** It came after the wait that the gateway had asked for. */
  readonly waited?: boolean;
  /** Its calls came with a safety model's verdict. */
  readonly judged?: boolean;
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
  arrivals: [],
  calls: [],
  values: new Map(),
  complaints: [],
  conversations: new Map(),
  asks: [],
  turns: [],
  refreshes: [],
  killed: [],
  crashes: [],
});

export function noteArrival({ arrivals }: Evidence, target: string, body: string): void {
  arrivals.push({ target, conversations: [...new Set(marksInBody(body).map((mark) => mark.conversation))] });
}

export function noteCall(evidence: Evidence, headers: IncomingHttpHeaders, call: Omit<Call, "node" | "asksBefore">) {
  evidence.calls.push({ ...call, node: String(headers[NODE_HEADER]), asksBefore: evidence.asks.length });
}
