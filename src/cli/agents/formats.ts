import { parse as parseForPatching, patch as patchToml, TomlFormat } from "@decimalturn/toml-patch";
import { applyEdits, modify, type ParseError, parse as parseJsonc, printParseErrorCode } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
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
    return patchToml(text, updated, format);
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
    throw new Error(`${printParseErrorCode(fault.error)} on line ${text.slice(0, fault.offset).split("\n").length}`);
  },
  patch(text, wanted) {
    const start = text.trim() === "" ? "{}\n" : text;
    const indent = /^[ \t]+(?=")/m.exec(start)?.[0] ?? "  ";
    const formattingOptions = { insertSpaces: !indent.startsWith("\t"), tabSize: indent.length };
    return differences(JSON.parse(start), wanted).reduce(
      (next, { path, value }) => applyEdits(next, modify(next, [...path], value, { formattingOptions })),
      start,
    );
  },
};

function readToml(text: string) {
  try {
    return parseToml(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    throw error instanceof TomlError ? new Error(`${error.message.split("\n")[0]} on line ${error.line}`) : error;
  }
}
