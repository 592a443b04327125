import { createRecallSession } from "../memory/recall.ts";
import { RECALL_TOOL } from "../memory/recall-tool.ts";
import { embedderFor, meaningOf } from "../model/embed.ts";
import { mayRecall } from "../routing/permit.ts";
import type { MemorySearch } from "../store/operations/memory-search.ts";
import type { GatewayTool, ToolOutcome } from "./tool.ts";

const TURNED_OFF: ToolOutcome = { text: "Memory is turned off. Do not call recall again.", isError: true };

/** Lets a model search and read what was said in earlier conversations. */
export const recall: GatewayTool = {
  definition: RECALL_TOOL,
  cause: "recall",
  isOffered: ({ memory }) => memory.enabled,
  start({ config, store, thread, record, lend, now }) {
    const { memory } = config;
    const scope = { tenant: thread.tenant, thread: thread.id, project: thread.project };
    const mayShow =
      config.projects.length === 0 ? undefined : (from: string | null) => mayRecall(config, from, thread.project);
    const searchMemories = async (search: MemorySearch) => {
      const meaning = await meaningOf(embedderFor(config, thread.project), search.query, now, async (work) => {
        const job = await lend("embeddings");
        return job && work(job);
      });
      return store.searchMemories({ ...search, meaning });
    };
    const session = createRecallSession({
      store: { ...store, searchMemories },
      limits: memory.budget,
      scope,
      mayShow,
      now,
    });
    return {
      run: async (call, signal) => (memory.enabled ? session.run(String(call.input), signal) : TURNED_OFF),
      allowance: {
        isSpent: () => !memory.enabled || session.stopReason() !== undefined,
        remainingMs: session.remainingMs,
        spend: session.spend,
      },
      report(failure) {
        record.fields.recall = {
          calls: session.recalls,
          stopReason: session.stopReason(),
          failure: failure === "execution" ? "recall_execution" : failure,
        };
      },
    };
  },
};
