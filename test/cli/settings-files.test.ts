import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { STRICT_JSON, TOML } from "../../src/cli/agents/formats.ts";
import { patchSettings, readSettings, type Setting, withSettings } from "../../src/cli/agents/settings.ts";
import { recordChanges, revert } from "../../src/cli/agents/undo-record.ts";

const folder = mkdtempSync(join(tmpdir(), "throughline-settings-"));
afterAll(() => rmSync(folder, { recursive: true }));

function open(content, format) {
  writeFileSync(join(folder, "settings"), content);
  return readSettings(join(folder, "settings"), format);
}

const ours: Setting[] = [
  { path: ["model"], value: "smart" },
  { path: ["address"], value: 'C:\\Users\\Zoë\'s "files"', leadsToGateway: true },
  { path: ["providers", "ours"], value: { url: "http://127.0.0.1:4747" }, leadsToGateway: true },
];

const recordOf = (own, settings = ours) => ({
  createdFile: false,
  changes: recordChanges(own, settings),
  gatewayModels: ["smart", "google/gemini"],
  previousModel: own.model,
});

const toml = `# café
model = "gpt-5.5" # favourite
notes = """
two spaces follow${"  "}
"""
since = 1979-05-27T07:32:00Z
big = 9007199254740993

# Servers
[mcp_servers.docs]
args = ["-y", 'C:\\docs']
timeout = 10.0
`;
const json = '{\n  "model": "opus",\n  "env": { "X": "café" },\n  "permissions": { "allow": ["Read"] }\n}\n';

const spellings = {
  "as typed": (text) => text,
  "with CRLF": (text) => text.replaceAll("\n", "\r\n"),
  "with a byte order mark": (text) => `\ufeff${text}`,
  "with no final newline": (text) => text.trimEnd(),
  "with spaces at line ends": (text) => text.replace(/([\],])\n/g, "$1  \n"),
};

describe.each([
  ["TOML", TOML, toml],
  ["JSON", STRICT_JSON, json],
] as const)("a %s file", (_name, format, sample) => {
  test.each(Object.entries(spellings))("%s gets our keys, and then its own bytes back", (_spelling, spell) => {
    const before = open(spell(sample), format);
    const after = open(patchSettings(before, format, withSettings(before.document, ours)), format);
    expect(after.document).toEqual(withSettings(before.document, ours));
    expect(patchSettings(after, format, revert(after.document, recordOf(before.document)))).toBe(spell(sample));
  });

  test("in another encoding is refused, since saving it would damage it", () => {
    expect(() => open(Buffer.from(sample, "latin1"), format)).toThrow("was left alone");
  });
});

test.each([
  "",
  "# only a comment\n",
  "#:schema here\n# Servers\n[servers.docs]\nx = 1\n# the end\n",
  'model = "a # b" # c\n# model = "d"\n\n[providers.mine]\nx = 1\n\n# Other\n[[z]]\ny = [\n  [1],\n]\n',
  "providers = { mine = { x = 1 } } # inline\n",
  "providers.mine.x = 1\n",
  "[providers]\nmine = { x = 1 }\n",
  '"model" = "a"\nnotes = """\n[providers.ours]\nmodel = "b"\n"""\n[profile]\nmodel = "c"\n',
])("the TOML %j comes back as it was", (text) => {
  const before = open(text, TOML);
  const after = open(patchSettings(before, TOML, withSettings(before.document, ours)), TOML);
  expect(after.document).toMatchObject({ model: "smart", providers: { ours: ours[2].value } });
  expect(patchSettings(after, TOML, revert(after.document, recordOf(before.document)))).toBe(text);
});

test("our table can go after the user has removed their own beside it", () => {
  const record = recordOf({ providers: { mine: {} } });
  const file = open('[providers.ours]\nurl = "u"\n', TOML);
  expect(patchSettings(file, TOML, revert(file.document, record))).not.toContain("ours");
});

test("a fault is named by its line, without the text around it, which may be a key", () => {
  expect(() => open('a = 1\nkey = sk-secret"', TOML)).toThrow(/^(?!.*sk-secret).*line 2$/s);
  expect(() => open('{\n"key": sk-secret }', STRICT_JSON)).toThrow(/^(?!.*sk-secret).*line 2$/s);
});

describe("undoing", () => {
  const own = { model: "gpt-5.5" };
  const set = withSettings(own, ours);

  test("keeps what the user has chosen since", () => {
    const changed = { ...set, model: "gpt-6", address: "elsewhere", theme: "dark" };
    expect(revert(changed, recordOf(own))).toEqual({ model: "gpt-6", address: "elsewhere", theme: "dark" });
  });

  test("takes out a model of the gateway's that the agent has saved since", () => {
    expect(revert({ ...set, model: "google/gemini" }, recordOf(own))).toEqual(own);
  });

  test("takes only our rows out of a list", () => {
    const rows: Setting[] = [{ path: ["picker", "rows"], value: ["theirs", "ours"] }];
    const record = recordOf({ picker: { rows: ["theirs"] } }, rows);
    expect(revert({ picker: { rows: ["theirs", "ours", "new"] } }, record)).toEqual({
      picker: { rows: ["theirs", "new"] },
    });
  });
});
