import { parse as parseForPatching, patch as patchToml, TomlFormat } from "@decimalturn/toml-patch";
import { type ParseError, parse as parseJsonc, printParseErrorCode } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { editDocument } from "../../config/document.ts";
import { differences, type SettingsFormat, withSettings } from "./settings.ts";

// Both parsers' own messages quote the text around a fault, and these files hold keys. Ours give the line alone.

export const TOML: SettingsFormat = {
  name: "TOML",
  parse: readToml,
  patch(text, wanted) {
    // The patcher keeps a date's or a number's spelling only for values that it parsed itself.
    const updated = withSettings(parseForPatching(text), differences(readToml(text), wanted));
    const format = TomlFormat.autoDetectFormat(text);
    format.inlineTableStart = 2;
    return keepLineEnds(text, patchToml(text, updated, format));
  },
};

/** Claude Code ignores a settings file that has a comment or a trailing comma, so neither is accepted here. */
export const STRICT_JSON: SettingsFormat = {
  name: "JSON",
  parse(text) {
    const faults: ParseError[] = [];
    parseJsonc(text, faults, { disallowComments: true });
    const [fault] = faults;
    if (!fault) return JSON.parse(text);
    const cause = printParseErrorCode(fault.error).replace(/\B[A-Z]/g, " $&");
    throw new Error(`${cause.toLowerCase()} on line ${text.slice(0, fault.offset).split("\n").length}`);
  },
  patch: (text, wanted) => editDocument(text, differences(text.trim() ? JSON.parse(text) : {}, wanted)),
};

/** The patcher tidies the end of every line. Those that it did not otherwise change get theirs back. */
function keepLineEnds(before: string, after: string): string {
  const originals = before.split(/(?<=\n)/).filter((line) => line.endsWith("\n"));
  let next = 0;
  return after.replace(/[^\n]*\n/g, (line) => {
    const at = originals.findIndex((original, index) => index >= next && original.trimEnd() === line.trimEnd());
    // One blank line is like any other, so it is no sign that the lines before it were removed.
    if (at < 0 || (at > next && line.trim() === "")) return line;
    next = at + 1;
    return originals[at] ?? line;
  });
}

function readToml(text: string) {
  try {
    return parseToml(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    throw error instanceof TomlError ? new Error(`${error.message.split("\n")[0]} on line ${error.line}`) : error;
  }
}
