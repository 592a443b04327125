import { randomUUID } from "node:crypto";
import { type Opening, type Said, type Step, toolsOf } from "./clients/client.ts";
import { ARGUMENTS, checksumOf, nextSerial, receiptIn, sourceText, TOOL, toolOutput } from "./content.ts";
import { exchange } from "./exchange.ts";
import type { Route } from "./routes.ts";
import type { Subject } from "./subject.ts";

const OTHER_TOOLS = ["read_file", "edit_file", "search", "list_files", "update_plan", "view_image", "fetch"];

/** One route through one proxy. */
export interface Lane {
  readonly subject: Subject;
  readonly route: Route;
  /** Turns on which a peer did not return all the reasoning values. For anything else that is a wrong answer. */
  lossyTurns: number;
}

export const laneOf = (subject: Subject, route: Route): Lane => ({ subject, route, lossyTurns: 0 });

interface KeptStep extends Step {
  readonly checksum: string;
  /** Whether its reasoning value is due at the provider. */
  readonly due: boolean;
}

/** A coding agent's conversation. It checks every answer, and throws on a wrong one. */
export class Thread {
  readonly id = randomUUID();
  /** How many steering messages it has been sent. */
  steers = 0;
  readonly #lane: Lane;
  readonly #opening: Opening;
  readonly #outputLength: number;
  readonly #envelope: readonly [Buffer, Buffer];
  readonly #steps: KeptStep[];

  private constructor(lane: Lane, opening: Opening, outputLength: number, steps: KeptStep[]) {
    this.#lane = lane;
    this.#opening = opening;
    this.#outputLength = outputLength;
    this.#envelope = lane.route.client.envelope(opening, this.id);
    this.#steps = steps;
  }

  /** With a prompt, tools and outputs in proportion to a history of `bytes`, up to those of a real agent. */
  static begin(lane: Lane, bytes: number): Thread {
    const { name, model } = lane.route.provider;
    const isSmall = bytes < 16_384;
    const opening = {
      model: `${lane.subject.modelPrefix ?? ""}${name}/${model}`,
      instructions: sourceText(isSmall ? 200 : 8_000, 0),
      tools: isSmall ? toolsOf([TOOL], 50) : toolsOf([TOOL, ...OTHER_TOOLS], 6_000),
      prompt: `Make the parser's tests pass. This is task ${nextSerial()}.`,
    };
    return new Thread(lane, opening, isSmall ? 200 : 3_500, []);
  }

  get size(): number {
    return this.#body(this.#steps).reduce((sum, piece) => sum + piece.length, 0);
  }

  /** A new thread with the same history. */
  fork(): Thread {
    return new Thread(this.#lane, this.#opening, this.#outputLength, [...this.#steps]);
  }

  /** Adds steps whose values the provider issued through this very proxy. To save time, each turn sends only the last. */
  async growTo(bytes: number): Promise<this> {
    for (let size = this.size; size < bytes; size += this.#steps.at(-1)?.bytes.length ?? 0) {
      await this.#take(this.#steps.slice(-1));
    }
    return this;
  }

  /** Adds steps that no proxy has seen. Only a provider of the client's own protocol can read their values. */
  inventTo(bytes: number): this {
    const { client, provider } = this.#lane.route;
    for (let size = this.size; size < bytes; size += this.#steps.at(-1)?.bytes.length ?? 0) {
      this.#add(client.invent(nextSerial()), provider.speaks === client);
    }
    return this;
  }

  /** Sends the whole history and adds the reply. Resolves to the milliseconds until the first text delta. */
  turn(): Promise<number> {
    return this.#take(this.#steps);
  }

  async #take(steps: readonly KeptStep[]): Promise<number> {
    const { subject, route } = this.#lane;
    try {
      const reply = await exchange(subject.url, route.client, this.id, this.#body(steps));
      const said = route.client.read(reply.events);
      this.#check(said, steps);
      this.#add(said, true);
      return reply.firstDeltaMs;
    } catch (cause) {
      throw new Error(`${subject.name}, ${route.name}: ${cause instanceof Error ? cause.message : cause}`, { cause });
    }
  }

  #body(steps: readonly KeptStep[]): Buffer[] {
    const [head, tail] = this.#envelope;
    return [head, ...steps.map((step, at) => (at === steps.length - 1 ? step.last : step.bytes)), tail];
  }

  #add(said: Said, due: boolean): void {
    const output = toolOutput(this.#outputLength);
    this.#steps.push({ ...this.#lane.route.client.step(said, output), checksum: checksumOf(output), due });
  }

  #check({ text, call, complete }: Said, steps: readonly KeptStep[]): void {
    const { subject } = this.#lane;
    const receipt = receiptIn(text);
    if (!complete) throw new Error("the reply did not have exactly one ending");
    if (receipt === undefined) throw new Error("the reply's text is not what the provider wrote");
    if (call?.name !== TOOL || call.input !== ARGUMENTS) throw new Error("the tool call is not the provider's");
    const expected = {
      values: steps.filter((step) => step.due).length,
      outputs: steps.length,
      steers: this.steers,
      recall: subject.recall ?? false,
      checksum: steps.at(-1)?.checksum ?? checksumOf(""),
    };
    if (subject.isPeer && receipt.values < expected.values) this.#lane.lossyTurns++;
    if (subject.isPeer) expected.values = receipt.values;
    if (JSON.stringify(receipt) === JSON.stringify(expected)) return;
    throw new Error(`the provider got ${JSON.stringify(receipt)}, not ${JSON.stringify(expected)}`);
  }
}
