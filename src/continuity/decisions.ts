import { type Issuer, nameOf } from "../conversation/issuer.ts";
import type { Item, Protocol } from "../conversation/items.ts";
import { joined } from "../memo/lists.ts";
import type { WithheldRow } from "../store/records/threads.ts";
import type { DecisionReason, DecisionRecord, ValueKind } from "../store/records/turn.ts";
import { isSent, judge, type Recipient } from "./policy.ts";

/** One opaque value of a history. */
export interface Value {
  readonly kind: ValueKind;
  readonly key: string;
  /** Undefined if the ledger does not know it. */
  readonly issuer: Issuer | undefined;
  /** For an unknown value: the protocol that it is in, unless it is a handle of ours. */
  readonly protocol?: Protocol;
  /** Whether it comes from the store, and not from the client. */
  readonly restored?: boolean;
  readonly position: number;
}

export interface SentValue extends Value {
  readonly reason: DecisionReason;
  /** The item that carries it. */
  item?: Item;
}

type Tally = { -readonly [Field in keyof DecisionRecord]: DecisionRecord[Field] } & { issuer: Issuer | undefined };

/** Decides on the values of one attempt, and keeps count. */
export class Decisions {
  readonly recipient: Recipient;
  /** Values that were stripped for a reason which may not last, and that the stable prefix needs to stay stripped. */
  readonly toWithhold: string[] = [];
  /** The keys of the files that go out although no account has accepted them yet. */
  readonly newFiles: string[] = [];
  readonly #withheld: ReadonlyMap<string, WithheldRow["reason"]>;
  readonly #tallies: Tally[] = [];
  readonly #included: Decisions[] = [];
  readonly #sent: SentValue[] = [];

  constructor(recipient: Recipient, withheld: ReadonlyMap<string, WithheldRow["reason"]>) {
    this.recipient = recipient;
    this.#withheld = withheld;
  }

  /** In the order of the history. */
  get sent(): SentValue[] {
    return joined([...this.#included.map(({ sent }) => sent), this.#sent]);
  }

  /** Adds the decisions that were made on the next section of the history. */
  include(section: Decisions): void {
    this.#included.push(section);
    for (const key of section.toWithhold) this.toWithhold.push(key);
    for (const file of section.newFiles) this.newFiles.push(file);
    for (const tally of section.#tallies) this.#count({ ...tally });
  }

  /** Returns the value if it goes out. `objection` strips one that otherwise would. */
  decide(value: Value, objection?: DecisionReason): SentValue | undefined {
    const verdict = this.#verdict(value);
    const reason = isSent(verdict) ? (objection ?? verdict) : verdict;
    const send = isSent(reason);
    const { kind, key, issuer, position } = value;
    const action = send ? (value.restored ? "restore" : "keep") : "strip";
    this.#count({ kind, action, reason, issuer, count: 1, first: position, last: position });
    if (this.#isRevocable(value, reason)) this.toWithhold.push(value.key);
    if (!send) return undefined;
    if (kind === "file" && issuer === undefined) this.newFiles.push(key);
    const sent = { kind, key, issuer, position, reason, item: undefined };
    this.#sent.push(sent);
    return sent;
  }

  /** Whether a value goes out without its item's id: for an objection now, or for one on an earlier turn. */
  stripsIdOf({ key, issuer, position }: SentValue, objection: DecisionReason | undefined): boolean {
    if (objection === undefined && (this.#withheld.size === 0 || !this.#withheld.has(`i:${key}`))) return false;
    const { protocol } = this.recipient.issuer;
    return !this.decide({ kind: "item_id", key: `i:${key}`, issuer, protocol, position }, objection);
  }

  records(): DecisionRecord[] {
    return this.#tallies.map(({ issuer, ...record }) => ({
      ...record,
      issuedBy: issuer && nameOf(issuer),
    }));
  }

  #verdict({ kind, key, issuer, protocol }: Value): DecisionReason {
    const withheld = this.#withheld.size === 0 ? undefined : this.#withheld.get(key);
    if (withheld !== undefined) return withheld;
    if (issuer !== undefined) return judge(kind, issuer, this.recipient);
    if (protocol === undefined) return "unverifiable";
    return protocol === this.recipient.issuer.protocol ? "unknown_origin" : "other_provider";
  }

  /** Whether the reason to strip a value may end: a retention switch may be turned on, or a reply may follow lone reasoning. */
  #isRevocable({ kind }: Value, reason: DecisionReason): boolean {
    if (reason === "no_successor") return true;
    return (
      kind === "openai_reasoning" && this.recipient.native && (reason === "other_model" || reason === "other_account")
    );
  }

  #count(added: Tally): void {
    const { kind, action, reason, issuer } = added;
    for (const tally of this.#tallies) {
      if (tally.issuer !== issuer || tally.kind !== kind || tally.reason !== reason || tally.action !== action)
        continue;
      tally.count += added.count;
      tally.last = added.last;
      return;
    }
    this.#tallies.push(added);
  }
}

/**
 * The keys of the values that may have caused a refusal. A provider names only the first value that fails, and the request
 * is resent only once. So the suspects are the named value, the others of its kind and issuer, and all that were sent
 * without proof that the provider can read them.
 */
export function suspectsOf(sent: readonly SentValue[], named: Item | undefined): string[] {
  const culprit = named && sent.find((value) => value.item === named);
  const removable = sent.filter((value) => value.kind !== "file");
  if (culprit === undefined) return removable.map((value) => value.key);
  const isSuspect = (value: SentValue) => {
    // A thinking block is bound to all before it, so the earlier ones have passed and the later ones cannot.
    if (culprit.kind === "anthropic_thinking") {
      return value.kind === culprit.kind && sent.indexOf(value) >= sent.indexOf(culprit);
    }
    const onTrust = value.reason === "unknown_origin" || value.reason === "retention_switch";
    return onTrust || (value.kind === culprit.kind && value.issuer === culprit.issuer);
  };
  return removable.filter(isSuspect).map((value) => value.key);
}
