import type { History } from "../continuity/keys.ts";
import { type Anchor, endOf, type Splice, spliceRowOf } from "../continuity/splices.ts";
import { isFromModel, textMessage } from "../conversation/items.ts";
import { briefFor } from "../memory/brief.ts";
import { handOffOf, workToHandOver } from "../memory/hand-off.ts";
import type { Passage } from "../memory/lines.ts";
import { digest } from "../wire/digest.ts";
import type { TurnContext } from "./context.ts";

/** Briefs that no longer fit are kept for a client that goes back to an earlier history, but not without end. */
const BRIEFS_KEPT = 4;

/**
 * Stages the past material that a thread opens with: its project's brief, and work that was handed to it. Once staged they
 * are splices like any other, so later turns read nothing and send the same bytes.
 */
export async function openingSplices(turn: TurnContext): Promise<Splice[]> {
  const { input, config, store, transaction, history, run } = turn;
  const from = input.caller.launch?.from;
  const givesBrief = config.memory.enabled && config.memory.brief;
  if ((!givesBrief && from === undefined) || run === undefined || input.client.hints.agent !== undefined) return [];
  // A provider that holds the conversation is sent only what is new, which would pass for a first turn every time.
  if (input.client.held) return [];
  const anchor = anchorAtEnd(history);
  if (anchor === undefined) return [];

  function stage(kind: Splice["kind"], at: Anchor, { text, ids }: Passage): Splice {
    // An empty brief is stored too. It keeps a later note out of this prefix, and is made anew after a compaction.
    const items = text === "" ? [] : [{ ...textMessage("user", text), spliced: true }];
    const id = `${kind}.${digest(at.key)}`;
    const splice = { id, kind, state: "committed", origin: null, insertions: [{ anchor: at, items }] } as const;
    transaction.addSplice({ ...spliceRowOf(splice), memoryIds: ids });
    return splice;
  }

  const { record, splices } = transaction.state;
  const staged: Splice[] = [];
  if (givesBrief && needsBrief(turn)) {
    staged.push(stage("brief", anchor, await briefFor(store, { ...transaction.key, project: record.project })));
    const unused = splices.filter((splice) => splice.kind === "brief" && !turn.splices.includes(splice));
    for (const { id } of unused.slice(0, -BRIEFS_KEPT)) transaction.removeSplice(id);
  }
  if (from !== undefined && !history.items.some(isFromModel) && !splices.some(({ kind }) => kind === "hand_off")) {
    const work = await handedOver(turn, from);
    if (work !== undefined) staged.push(stage("hand_off", anchor, work));
  }
  return staged;
}

/** A thread that was under way without a brief goes on without one. */
function needsBrief({ transaction, history, splices: holding }: TurnContext): boolean {
  const { record, splices } = transaction.state;
  const [current] = holding.findLast(({ kind }) => kind === "brief")?.insertions ?? [];
  // Most compactions take the brief's anchor away. One by the provider leaves it, and hides all that came before.
  if (current !== undefined) return history.keys.lastIndexOf(current.anchor.key) < lastCompaction(history);
  const isNew = record.target === null && record.parent === null;
  return isNew || splices.some(({ kind }) => kind === "brief") || !history.items.some(isFromModel);
}

const lastCompaction = ({ items }: History) => items.findLastIndex((item) => item.type === "compaction");

/** Just ahead of the prompt, which so stays the last thing that the model reads. Nothing earlier moves. */
function anchorAtEnd(history: History): Anchor | undefined {
  const { items, keys } = history;
  const end = endOf(history);
  const at = items.findLastIndex((item, at) => at <= end && keys[at] !== "" && !isFromModel(item));
  const key = keys[at];
  return key === undefined ? undefined : { key, side: items[at]?.type === "message" ? "before" : "after" };
}

/** Undefined if the launch has given the work to another thread, as before the user cleared the conversation. */
async function handedOver(
  { input, config, store, transaction }: TurnContext,
  source: string,
): Promise<Passage | undefined> {
  const { tenant, thread } = transaction.key;
  const ticket = input.caller.launch?.id ?? digest(thread);
  if (!(await store.claimHandOff({ tenant, thread, ticket, source }))) return undefined;
  return handOffOf(await workToHandOver(store, config, { tenant, thread: source }, transaction.state.record.project));
}
