import type { Frame } from "../../conversation/events.ts";
import type { Json } from "../../wire/json.ts";
import { asFields, asList } from "../../wire/unknown.ts";

export function asStream(completion: Json): Frame[] {
  const body = asFields(completion.value());
  const choices = asList(body?.choices).map((choice) => {
    const { message, finish_reason, ...rest } = asFields(choice) ?? {};
    const calls = asList(asFields(message)?.tool_calls).map((call, index) => ({ ...asFields(call), index }));
    const delta = { ...asFields(message), tool_calls: calls.length > 0 ? calls : undefined };
    return { ...rest, delta, finish_reason: finish_reason || "stop" };
  });
  return [{ data: JSON.stringify({ ...body, object: "chat.completion.chunk", choices }) }];
}
