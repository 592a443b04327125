import { checksumOf, MARK, type Receipt, SERIAL_LENGTH, VALUE_BODY } from "../content.ts";

const BODY = Buffer.from(VALUE_BODY);

function positions(body: Buffer, marker: string): number[] {
  const needle = Buffer.from(marker);
  const found: number[] = [];
  for (let at = body.indexOf(needle); at >= 0; at = body.indexOf(needle, at + needle.length)) found.push(at);
  return found;
}

/** Searches the bytes, since parsing 4 MB would take a core from what is being measured. */
export function inspect(body: Buffer): Receipt {
  const intact = new Set<string>();
  for (const at of positions(body, MARK.value)) {
    const start = at + MARK.value.length + SERIAL_LENGTH;
    if (body.subarray(start, start + BODY.length).equals(BODY)) intact.add(body.toString("latin1", at, start));
  }
  const outputs = positions(body, MARK.outputStart);
  const last = outputs.at(-1);
  const written =
    last === undefined ? "" : body.toString("utf8", last, body.indexOf(MARK.outputEnd, last) + MARK.outputEnd.length);
  const ends = Buffer.concat([body.subarray(0, 32_768), body.subarray(-32_768)]);
  return {
    values: intact.size,
    outputs: outputs.length,
    steers: positions(body, MARK.steer).length,
    recall: ends.includes('"name":"recall"'),
    // A peer may spell the same text with other escapes.
    checksum: checksumOf(JSON.parse(`"${written}"`)),
  };
}
