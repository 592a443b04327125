import { noChanges } from "../../src/continuity/transaction.ts";

export const entrance = (thread: string, more = {}) => ({
  tenant: "default",
  thread,
  epoch: "e1",
  parent: null,
  protocol: "responses" as const,
  project: null,
  directory: null,
  prompt: null,
  runId: null,
  noStore: false,
  recall: false,
  affinity: {},
  inherited: [],
  at: 1_000,
  ...more,
});

export const commit = (thread: string, changes = {}, at = 2_000) => ({
  tenant: "default",
  thread,
  epoch: "e1",
  at,
  changes: { ...noChanges(), ...changes },
});

export const entry = (key: string, state: string | null = null) => ({ key, issuer: "{}", state });
