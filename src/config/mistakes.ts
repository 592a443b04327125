import type { z } from "zod";

export type KeyPath = readonly (string | number)[];

/** It names keys and never quotes a value, which could be a credential. */
export interface Mistake {
  readonly path: KeyPath;
  readonly message: string;
}

/** A config that cannot be used. Its message is for the user. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
}

export function describeMistake({ path, message }: Mistake): string {
  const key = path.map((step, at) => (typeof step === "number" ? `[${step}]` : at === 0 ? step : `.${step}`)).join("");
  return key === "" ? message : `${key}: ${message}`;
}

export function mistakesOf(issues: readonly z.core.$ZodIssue[], within: KeyPath = []): Mistake[] {
  return issues.flatMap((issue): Mistake[] => {
    const path = [...within, ...issue.path.map((step) => (typeof step === "number" ? step : String(step)))];
    switch (issue.code) {
      case "unrecognized_keys":
        return issue.keys.map((key) => ({ path: [...path, key], message: "unknown key" }));
      case "invalid_key":
        return mistakesOf(issue.issues, path);
      case "invalid_union": {
        // The branch that has the value's own type is the one that the user meant.
        const meant = issue.errors.find((branch) => !branch.some(isOfAnotherType));
        return meant ? mistakesOf(meant, path) : [{ path, message: issue.message }];
      }
      default:
        return [{ path, message: issue.message.replace(/^Invalid (input|option): /, "") }];
    }
  });
}

function isOfAnotherType(issue: z.core.$ZodIssue): boolean {
  return issue.code === "invalid_type" && issue.path.length === 0;
}
