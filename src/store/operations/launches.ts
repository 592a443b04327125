import type { MoveRecord } from "../records/threads.ts";
import { write } from "../sql.ts";
import { MOVE_COLUMNS } from "./moves.ts";

export interface EndedLaunch {
  /** The conversation that the agent was in last. Absent if it sent no prompt. */
  readonly thread?: string;
  /** Those of all its threads, oldest first. */
  readonly moves: readonly MoveRecord[];
}

/** The agent has exited, so none of its threads is running, whatever their last turn left open. */
export const endLaunch = write(
  async (sql, { tenant, launch }: { tenant: string; launch: string }): Promise<EndedLaunch> => {
    const threads = await sql.all<{ id: string; parent: string | null; at: number }>(
      "UPDATE threads SET running = 0, waiting = NULL WHERE tenant = ? AND launch = ? RETURNING id, parent, updated_at AS at",
      [tenant, launch],
    );
    const moves = await sql.all<MoveRecord>(
      `SELECT ${MOVE_COLUMNS} FROM moves
     WHERE tenant = ? AND launch = ? AND thread IN (SELECT id FROM threads WHERE tenant = ? AND launch = ?)
     ORDER BY at, revision`,
      [tenant, launch, tenant, launch],
    );
    const conversations = threads.filter(({ id, parent }) => parent === null || !id.startsWith(`${parent}/`));
    return { thread: conversations.sort((a, b) => b.at - a.at)[0]?.id, moves };
  },
);
