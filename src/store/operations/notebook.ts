// What briefs, notes and hand-offs ask of the store.
export { claimHandOff, readWork, recentThreads, threadMemories, threadsNamed } from "./memory-threads.ts";
export { confirmNote, fetchNotes, listNotes, pinNote } from "./notes.ts";
export { listNoteIds, pruneNotes } from "./notes-forget.ts";
export {
  leaseStretch,
  nextStretch,
  notesBacklog,
  noteTokensOn,
  phrasesFromTools,
  renewLease,
  reopenFailedStretches,
  settleStretch,
  threadsIdle,
} from "./stretches.ts";
