import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { type Failure, FailureError } from "../../conversation/failure.ts";
import type { OperationName } from "../database.ts";
import { storeFailure } from "../failures.ts";
import type { FileIds } from "./files.ts";

export interface ThreadSetup {
  readonly file: string;
  readonly ids: FileIds;
  readonly access: "read" | "write";
}

export type Call = readonly [name: OperationName, input: unknown];

export type Answer = { value: unknown } | { failure: Failure } | { error: string; stack?: string | undefined };

interface Running {
  readonly worker: Worker;
  /** Answers come in the order of the calls. */
  readonly waiting: { resolve(value: unknown): void; reject(error: unknown): void }[];
  readonly exited: Promise<unknown>;
}

/** A worker thread with a connection of its own. It starts when it is needed, also after it has stopped or crashed. */
export class StoreThread {
  readonly #setup: ThreadSetup;
  #running: Running | undefined;
  #stopped: Promise<unknown> = Promise.resolve();

  constructor(setup: ThreadSetup) {
    this.#setup = setup;
  }

  call(name: OperationName, input: unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const { worker, waiting } = this.start();
      worker.postMessage([name, input] satisfies Call);
      waiting.push({ resolve, reject });
    });
  }

  start(): Running {
    this.#running ??= this.#spawn();
    return this.#running;
  }

  /** Resolves once the calls made so far are answered and the thread has gone. */
  async stop(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    running?.worker.postMessage("close");
    if (running) this.#stopped = this.#stopped.then(() => running.exited);
    await this.#stopped;
  }

  #spawn(): Running {
    // Always the built file: a worker cannot load TypeScript, even when this module was loaded as such.
    const worker = new Worker(createRequire(import.meta.url).resolve("#dist/store/sqlite/worker.js"), {
      workerData: this.#setup,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
    });
    const waiting: Running["waiting"] = [];
    let crash: unknown;
    worker.on("error", (error) => {
      crash = error;
    });
    worker.on("message", (answers: Answer[]) => {
      for (const answer of answers) {
        const caller = waiting.shift();
        if ("value" in answer) caller?.resolve(answer.value);
        else if ("failure" in answer) caller?.reject(new FailureError(answer.failure));
        else caller?.reject(Object.assign(new Error(answer.error), { stack: answer.stack }));
      }
    });
    worker.on("exit", () => {
      if (this.#running?.worker === worker) this.#running = undefined;
      for (const { reject } of waiting.splice(0))
        reject(storeFailure("store_down", "The store's thread stopped.", crash));
    });
    return { worker, waiting, exited: new Promise((resolve) => worker.once("exit", resolve)) };
  }
}
