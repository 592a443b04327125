// Each export becomes a method of the store, so nothing but operations may be exported here.
export { finishRefresh, leaseRefresh, readAccount, releaseRefresh, removeAccount, saveAccount } from "./accounts.ts";
export { exportThread, importThreads } from "./archive.ts";
export {
  captureBar,
  capturedThreads,
  captureStats,
  forgetCaptures,
  knownCaptureParts,
  pruneCaptures,
  readCapture,
  saveCapture,
} from "./captures.ts";
export { commitTurn, markSplicesDelivered } from "./commit.ts";
export { addDescriptions, readDescriptions } from "./descriptions.ts";
export { admitEntry, cancelEntry, listEntries, pendingEntries } from "./inbox.ts";
export {
  addKey,
  admitKeyTurn,
  eraseKey,
  findKey,
  getKey,
  hasKeys,
  listKeys,
  releaseKeyLease,
  renewKeyLease,
  revokeKey,
} from "./keys.ts";
export { endLaunch } from "./launches.ts";
export { lookUpLedger, pruneLedger, readCompacted } from "./ledger.ts";
export { forgetLessons, listLessons, saveLessons } from "./lessons.ts";
export * from "./memory.ts";
export { readMeta, tryWriting } from "./meta.ts";
export { listMoves, pinThread, startWaiting, takeUntoldMoves } from "./moves.ts";
export * from "./notebook.ts";
export * from "./pools.ts";
export * from "./responses.ts";
export * from "./settings.ts";
export { takeInbox } from "./take-inbox.ts";
export {
  deleteThread,
  enterThread,
  gatewayBoundThreads,
  getThread,
  listThreads,
  pruneThreads,
  readThread,
  refileThread,
} from "./threads.ts";
export { findTurns } from "./turn-search.ts";
export { getTurn, listTurns, pruneTurns, readCachePrints, saveTurns } from "./turns.ts";
export { reportUsage, spendSince } from "./usage.ts";
