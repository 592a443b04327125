import { isUtf8 } from "node:buffer";
import type { Text } from "../conversation/text.ts";
import { digest } from "../wire/digest.ts";

/*
 * Digests of text that is still in its JSON form, taken from those bytes. They equal the digests of the decoded strings,
 * which cost several times as much for a history never seen before.
 */

const BACKSLASH = 0x5c;
const SCRATCH = new Uint16Array(16 * 1024);
/** What each short escape stands for, by its letter. */
const UNESCAPED = new Uint8Array(128);
for (const letter of '"\\/bfnrt') UNESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);
/** For each UTF-16 unit: 0 if it is white space, else 1. */
const COUNTS = new Uint8Array(0x10000).fill(1);
for (const space of "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff") COUNTS[space.charCodeAt(0)] = 0;
COUNTS.fill(0, 0x2000, 0x200b);

export function digestOf(text: Text): string {
  const bytes = utf8Of(text);
  return digest(bytes === undefined || bytes.includes(BACKSLASH) ? String(text) : bytes);
}

/** Of the UTF-16 units of all the texts, less their white space. */
export function digestWithoutSpace(texts: readonly Text[]): string {
  const most = texts.reduce((sum, text) => sum + text.length, 0);
  const units = most <= SCRATCH.length ? SCRATCH : new Uint16Array(most);
  let length = 0;
  for (const text of texts) {
    const bytes = utf8Of(text);
    length = bytes === undefined ? addString(String(text), units, length) : addEncoded(bytes, units, length);
  }
  return digest(units.subarray(0, length));
}

/** What lies between the quotes, unless decoding would have to mend it. */
function utf8Of(text: Text): Buffer | undefined {
  if (typeof text === "string") return undefined;
  const bytes = text.json.bytes.subarray(text.json.start + 1, text.json.end - 1);
  return isUtf8(bytes) ? bytes : undefined;
}

/** Each unit is written, and the next overwrites it if it does not count. A branch would be mispredicted at every word. */
function addString(text: string, units: Uint16Array, from: number): number {
  let length = from;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    units[length] = unit;
    length += COUNTS[unit] as number;
  }
  return length;
}

function addEncoded(bytes: Buffer, units: Uint16Array, from: number): number {
  let length = from;
  for (let at = 0, end = bytes.length; at < end; ) {
    let unit = bytes[at++] as number;
    if (unit === BACKSLASH) {
      unit = UNESCAPED[bytes[at++] as number] as number;
      if (unit === 0) {
        unit = Number.parseInt(bytes.toString("latin1", at, at + 4), 16);
        at += 4;
      }
    } else if (unit >= 0xf0) {
      const beyond =
        (((unit & 0x07) << 18) | (low6(bytes[at++]) << 12) | (low6(bytes[at++]) << 6) | low6(bytes[at++])) - 0x10000;
      units[length++] = 0xd800 | (beyond >> 10);
      unit = 0xdc00 | (beyond & 0x3ff);
    } else if (unit >= 0xe0) unit = ((unit & 0x0f) << 12) | (low6(bytes[at++]) << 6) | low6(bytes[at++]);
    else if (unit >= 0x80) unit = ((unit & 0x1f) << 6) | low6(bytes[at++]);
    units[length] = unit;
    length += COUNTS[unit] as number;
  }
  return length;
}

const low6 = (byte: number | undefined) => (byte as number) & 0x3f;
