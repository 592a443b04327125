import type { Item } from "../conversation/items.ts";
import { memoriesOf } from "../memory/capture.ts";
import type { TurnContext } from "./context.ts";

/** Stages for memory what a turn adds to its thread. The store drops what it has already, so this only saves work. */
export class Capture {
  readonly #context: TurnContext;
  readonly #enabled: boolean;
  #staged: string[] = [];

  constructor(context: TurnContext) {
    const { config, run, transaction, history } = context;
    this.#context = context;
    this.#enabled = config.memory.enabled && run !== undefined && !transaction.state.record.noStore;
    if (!this.#enabled) return;
    history.keys.forEach((key, at) => {
      if (key !== "" && !transaction.state.captured.has(key)) this.add(history.items[at] as Item, key);
    });
  }

  add(item: Item, key = ""): void {
    if (!this.#enabled) return;
    const { memories } = this.#context.transaction.changes;
    for (const memory of memoriesOf(item)) memories.push(memory);
    this.#staged.push(key);
  }

  committed(): void {
    for (const key of this.#staged.splice(0)) this.#context.transaction.state.captured.add(key);
  }

  discard(): void {
    this.#context.transaction.changes.memories = [];
    this.#staged = [];
  }
}
