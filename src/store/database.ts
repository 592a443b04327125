import * as operations from "./operations/index.ts";
import type { Operation, Sql } from "./sql.ts";

export type Operations = typeof operations;
export type OperationName = keyof Operations;

/** An open, migrated database of either kind. */
export interface Database {
  readonly dialect: Sql["dialect"];
  /** A path, or a URL without its credentials. */
  readonly location: string;
  execute(name: OperationName, input: unknown): Promise<unknown>;
  /** Throws if the store's files are no longer where they were. */
  checkFiles?(): void;
  /** On the store's disk, where that can be known. */
  freeBytes?(): number;
  /** Lets the operations that have begun finish. */
  close(): Promise<void>;
}

const byName: Readonly<Record<OperationName, Operation<unknown, unknown>>> = operations;

export const operationNames = Object.keys(byName) as OperationName[];

export const operationNamed = (name: OperationName): Operation<unknown, unknown> => byName[name];
