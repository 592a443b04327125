import type { AttemptRecord, TurnRecord } from "../../src/store/records/turn.ts";

export const NOON = Date.UTC(2026, 0, 15, 12);

export const attempt = (fields: Partial<AttemptRecord> = {}): AttemptRecord => ({
  cause: "first",
  provider: "openai",
  model: "gpt-5",
  account: "a",
  durationMs: 900,
  usage: { uncached: 100, cacheRead: 300, cacheWrite: 0, output: 50 },
  cost: 0.25,
  losses: [],
  decisions: [],
  ...fields,
});

let turns = 0;

export const turn = (fields: Partial<TurnRecord> = {}): TurnRecord => ({
  id: `turn-${++turns}`,
  tenant: "default",
  protocol: "responses",
  purpose: "turn",
  model: "smart",
  startedAt: NOON,
  firstContentMs: 400,
  durationMs: 1000,
  outcome: "completed",
  attempts: [attempt()],
  steered: 0,
  ...fields,
});
