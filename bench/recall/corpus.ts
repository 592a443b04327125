import type { NewMemory } from "#dist/store/records/memory.js";

/** What was said in one project, and questions whose answers are known. */
export interface Project {
  readonly name: string;
  readonly threads: readonly (readonly NewMemory[])[];
  readonly questions: readonly Question[];
}

export interface Question {
  /** The row of the report that it counts in. */
  readonly set: string;
  readonly query: string;
  /** The texts of the memories that answer it. */
  readonly evidence: readonly string[];
}
