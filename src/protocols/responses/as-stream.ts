import type { Frame } from "../../conversation/events.ts";
import type { Json } from "../../wire/json.ts";
import { writeJson } from "../../wire/json-write.ts";

/** The reader takes the items from the last event, if none came before it. */
export function asStream(response: Json): Frame[] {
  if (response.get("output") === undefined) return [{ data: String(response) }];
  const type = "response.completed";
  return [{ event: type, data: String(writeJson({ type, response })) }];
}
