import { type Json, object, objects, string } from "../json.ts";
import type { Context, Presented, Refusal } from "../protocol.ts";
import { partsNamed, versionOf } from "./check.ts";
import { corruptedSignature, refusal } from "./errors.ts";

const dummies = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];

/** The field holds bytes, so a dummy is taken both as it is and in base64. */
const dummyIndex = (value: string) => dummies.findIndex((dummy) => value === dummy || value === btoa(dummy));

/** A part's signature, unless it is a dummy. */
export function signatureOf(part: Json): string[] {
  const value = string(part.thoughtSignature);
  return value && dummyIndex(value) < 0 ? [value] : [];
}

export function verifySignatures(context: Context, contents: Json[], account: string, model: string): Presented[] {
  const { issuer, rules, tally } = context;
  const presented: Presented[] = [];
  let refused: Refusal | undefined;
  for (const [at, content] of contents.entries()) {
    for (const part of objects(content.parts)) {
      if (rules.oneDummyOnly && dummyIndex(string(part.thoughtSignature)) > 0) refused ??= corruptedSignature();
      for (const value of signatureOf(part)) {
        const where = `the signature in contents[${at}]`;
        presented.push({ value, where });
        const made = issuer.receive(value, where, account);
        if (made?.account === account && made.model !== model) {
          tally.note("foreignValues", `${where} was issued by another model`);
        }
        const valid = made && (!rules.signatureBoundToIssuer || (made.account === account && made.model === model));
        // Signatures on text are not validated.
        if (!valid && part.functionCall) refused ??= corruptedSignature();
      }
    }
  }
  if (refused) {
    issuer.excuse(presented.map(({ value }) => value));
    throw refused;
  }
  return presented;
}

/** Gemini 3 wants the first call of each step signed, in the current turn only. */
export function requireSignatures(contents: Json[], model: string): void {
  if (versionOf(model) < 3) return;
  const start = contents.findLastIndex(
    (content) => content.role !== "model" && partsNamed(content, "functionResponse").length === 0,
  );
  for (const [at, content] of contents.entries()) {
    const first = objects(content.parts).find((part) => part.functionCall);
    if (at < start || !first || first.thoughtSignature) continue;
    const call = `function call \`default_api:${object(first.functionCall).name}\` , position ${at + 1}`;
    throw refusal(`Function call is missing a thought_signature in functionCall parts. Additional data, ${call}.`);
  }
}
