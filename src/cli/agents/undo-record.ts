import { createHash } from "node:crypto";
import { join } from "node:path";
import { z } from "zod";
import type { Home } from "../../config/home.ts";
import { readFileIfPresent } from "../../config/write-file.ts";
import type { ConfigurableAgent } from "./agent.ts";
import { type Document, isDocument, isSame, type Setting, valueAt, withValue } from "./settings.ts";

const Change = z.object({
  path: z.union([z.tuple([z.string()]), z.tuple([z.string(), z.string()])]),
  value: z.unknown(),
  previous: z.unknown().optional(),
  leadsToGateway: z.boolean().optional(),
  createdTable: z.boolean(),
});

/** What a set-up changed, key by key. A copy of the file would not do: agents rewrite their settings as they run. */
const UndoRecord = z.object({
  createdFile: z.boolean(),
  changes: z.array(Change),
  /** Names that only the gateway understands. The agent saves one when the user picks it. */
  gatewayModels: z.array(z.string()),
  previousModel: z.unknown().optional(),
  /** The address of the gateway, if it is someone else's. */
  remote: z.string().optional(),
});
export type UndoRecord = z.infer<typeof UndoRecord>;

/** The folder of a set-up's own files. There is one for each settings file, as a user may keep several. */
export function setupFolder(home: Home, agent: ConfigurableAgent): string {
  const digest = createHash("sha256").update(agent.settingsFile()).digest("hex").slice(0, 12);
  return join(home.dir, "setup", `${agent.command}-${digest}`);
}

export function undoRecordFile(folder: string): string {
  return join(folder, "undo.json");
}

export function readUndoRecord(folder: string): UndoRecord | undefined {
  const path = undoRecordFile(folder);
  const text = readFileIfPresent(path);
  try {
    return text === undefined ? undefined : UndoRecord.parse(JSON.parse(text));
  } catch (cause) {
    throw new Error(`${path} is damaged. Delete it, run the set-up again, and undo that.`, { cause });
  }
}

export function recordChanges(own: Document, settings: Setting[]): UndoRecord["changes"] {
  return settings.map(({ path, value, leadsToGateway }) => {
    const previous = valueAt(own, path);
    return {
      path,
      value,
      previous: leadsToGateway && isSame(previous, value) ? undefined : previous,
      leadsToGateway,
      createdTable: path.length === 2 && own[path[0]] === undefined,
    };
  });
}

/** The settings without ours. What the user has changed since is theirs, and stays. */
export function revert(settings: Document, record: UndoRecord): Document {
  let reverted = settings;
  for (const { path, value, previous, leadsToGateway } of record.changes) {
    const current = valueAt(reverted, path);
    // A table of ours stays ours when a key is added to it.
    if (isSame(current, value) || (leadsToGateway && isDocument(value))) reverted = withValue(reverted, path, previous);
    else if (Array.isArray(current) && Array.isArray(value)) {
      const holds = (list: unknown, item: unknown) => Array.isArray(list) && list.some((other) => isSame(other, item));
      reverted = withValue(
        reverted,
        path,
        current.filter((item) => holds(previous, item) || !holds(value, item)),
      );
    }
  }
  for (const { path, createdTable } of record.changes) {
    if (createdTable && isSame(reverted[path[0]], {})) reverted = withValue(reverted, [path[0]], undefined);
  }
  const hasGatewayModel = record.gatewayModels.some((id) => id === reverted.model);
  return hasGatewayModel ? withValue(reverted, ["model"], record.previousModel) : reverted;
}
