/** The result of one check. Only a `fault` makes the doctor exit with an error. */
export interface Finding {
  subject: string;
  state: "ok" | "note" | "fault";
  message: string;
  fix?: string;
}

export type Verdict = Omit<Finding, "subject">;

export const ok = (message: string): Verdict => ({ state: "ok", message });
export const note = (message: string, fix?: string): Verdict => ({ state: "note", message, fix });
export const fault = (message: string, fix?: string): Verdict => ({ state: "fault", message, fix });

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
