import type { History } from "../continuity/keys.ts";
import { type Anchor, endOf, type Splice, spliceRowOf } from "../continuity/splices.ts";
import { isFromModel, textMessage } from "../conversation/items.ts";
import { briefFor } from "../memory/brief.ts";
import { handOffOf, workToHandOver } from "../memory/hand-off.ts";
import type { Passage } from "../memory/lines.ts";
import type { NewSplice } from "../store/operations/commit.ts";
import { digest } from "../wire/digest.ts";
import type { TurnContext } from "./context.ts";

/** Briefs that no longer fit are kept for a client that goes back to an earlier history, but not without end. */
const BRIEFS_KEPT = 4;

/**
 * Stores the past material that a thread opens with: its project's brief, and work that was handed to it. From then on they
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

  const { record, splices } = transaction.state;
  const unused = (kind: Splice["kind"]) => splices.filter((one) => one.kind === kind && !turn.splices.includes(one));
  const added: NewSplice[] = [];
  const dropped: Splice[] = [];
  if (givesBrief && needsBrief(turn)) {
    added.push(spliceFor("brief", anchor, await briefFor(store, { ...transaction.key, project: record.project })));
    dropped.push(...unused("brief").slice(0, -BRIEFS_KEPT));
  }
  const work = from !== undefined && needsHandOff(turn) ? await handedOver(turn, from) : undefined;
  if (work !== undefined) {
    added.push(spliceFor("hand_off", anchor, work));
    dropped.push(...unused("hand_off"));
  }
  const superseded = dropped.map(({ id }) => id);
  return added.length === 0 ? [] : transaction.settleSplices(added, superseded);
}

function spliceFor(kind: Splice["kind"], anchor: Anchor, { text, ids }: Passage): NewSplice {
  // An empty brief is stored too. It keeps a later note out of this prefix, and is made anew after a compaction.
  const items = text === "" ? [] : [{ ...textMessage("user", text), spliced: true }];
  const id = `${kind}.${digest(anchor.key)}`;
  const row = spliceRowOf({ id, kind, state: "committed", origin: null, insertions: [{ anchor, items }] });
  return { ...row, memoryIds: ids };
}

/** A hand-off is given once. One that went with a prompt which no model answered goes with the next prompt instead. */
function needsHandOff({ transaction, history, splices: holding }: TurnContext): boolean {
  const { record, splices } = transaction.state;
  const given = record.target === null ? holding : splices;
  return !history.items.some(isFromModel) && !given.some(({ kind }) => kind === "hand_off");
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
