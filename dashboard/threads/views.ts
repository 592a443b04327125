import type { InboxEntry, ThreadRecord } from "../../src/store/records/threads.ts";

export interface ThreadView extends Omit<ThreadRecord, "epoch" | "revision" | "affinity" | "waiting"> {
  pending: number;
  state: "running" | "waiting" | "idle";
  waiting: { until: number; reason: "rate_limited" | "quota_exhausted"; target: string } | null;
  movedTo: string | null;
}

export interface ThreadDescription extends ThreadView {
  inbox: InboxEntry[];
  moves?: { at: number; from: string; to: string; reason: "limit" | "failure" | "return" | "hand" | "unavailable" }[];
}
