export { importMemories, setNoStore } from "./memory-capture.ts";
export { forgetMemories, listMemoryIds, pruneMemories } from "./memory-forget.ts";
export { fetchMemories, memoryProjects, memoryStats, searchMemories } from "./memory-search.ts";
export { indexMemories } from "./memory-terms.ts";
export { countVectors, lastMemoryId, leaseEmbedding, messagesToEmbed, saveVectors } from "./memory-vectors.ts";
export { eraseTraces, findTraces } from "./traces.ts";
