import { type ParseError, parse as parseJsonc, printParseErrorCode } from "jsonc-parser";
import { TomlError } from "smol-toml";
import { editDocument } from "../../config/document.ts";
import { differences, type SettingsFormat } from "./settings.ts";
import { editToml, parseToml } from "./toml-edit.ts";

// Both parsers' own messages quote the text around a fault, and these files hold keys. Ours give the line alone.

export const TOML: SettingsFormat = {
  name: "TOML",
  parse(text) {
    try {
      return parseToml(text);
    } catch (error) {
      if (!(error instanceof TomlError)) throw error;
      throw new Error(`${error.message.replace(/^Invalid TOML document: |\n.*/gs, "")} on line ${error.line}`);
    }
  },
  patch: editToml,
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
