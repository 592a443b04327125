import { join } from "node:path";
import { type Change, editDocument, parseDocument } from "../config/document.ts";
import { openHome } from "../config/home.ts";
import { detectProviders, holdsWords, PRESETS, searchPresets } from "../config/presets.ts";
import { configJsonSchema } from "../config/schema.ts";
import { openConfigSource } from "../config/source.ts";
import { replaceFile } from "../config/write-file.ts";
import { asFields, type Fields } from "../wire/unknown.ts";
import { type Interview, interview } from "./ask.ts";
import { askRoutes } from "./init-routes.ts";
import { COMMON_OFFERS, OFFERS, type Offer, OTHER_PRESETS, readyNames } from "./offers.ts";
import { formatTable, notify, print } from "./output.ts";

const SCHEMA_FILE = "config.schema.json";

const KINDS = { plan: "Coding plans", cloud: "Clouds", api: "More APIs", local: "More local servers" };

/** Writes the config from the user's answers. A file that exists is added to, and keeps all that it has. */
export async function init({ yes }: { yes?: boolean }): Promise<void> {
  const home = openHome();
  const source = openConfigSource({ home });
  try {
    const written = source.written();
    const existing = Object.keys(asFields(written.providers) ?? {});
    const detected = existing.length > 0 ? {} : detectProviders(process.env);
    const changes = yes
      ? Object.entries(detected).map(([name, value]) => ({ path: ["providers", name], value }))
      : await interview((asking) => askChanges(asking, existing, written));

    const schema = written.$schema === undefined ? [{ path: ["$schema"], value: `./${SCHEMA_FILE}` }] : [];
    const config = await source.edit(() => [...schema, ...changes]);
    replaceFile(join(home.dir, SCHEMA_FILE), `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
    for (const warning of config.warnings) notify(warning);
    print(`${home.configFile} has these providers: ${[...config.providers.keys()].join(", ")}.`);
    print("Next: `throughline doctor` checks them, and `throughline run codex` (or claude, or opencode) uses them.");
  } finally {
    source.close();
  }
}

async function askChanges(asking: Interview, existing: string[], written: Fields): Promise<Change[]> {
  const offers = OFFERS.filter(({ name }) => !existing.includes(name));
  if (existing.length > 0) print(`Already in the config: ${existing.join(", ")}.`);
  printOffers(
    offers.filter((offer) => COMMON_OFFERS.includes(offer)),
    offers,
  );
  for (const [kind, title] of Object.entries(KINDS)) {
    const names = OTHER_PRESETS.filter((name) => PRESETS[name].kind === kind && !existing.includes(name));
    if (names.length > 0) print(`${title}: ${names.join(", ")}`);
  }
  const changes: Change[] = [];
  for (const { name, settle } of await askOffers(asking, offers, existing.length > 0 ? [] : readyNames())) {
    changes.push({ path: ["providers", name], value: await settle(asking) });
  }
  if (written.memory === undefined) {
    const enabled = await asking.confirm("Store conversations in the gateway, so that agents can recall them later?");
    changes.push({ path: ["memory"], value: { enabled, brief: enabled } });
  }
  const answered = parseDocument(editDocument(JSON.stringify(written), changes), "config").value;
  return [...changes, ...(await askRoutes(asking, asFields(answered) ?? {}))];
}

function printOffers(shown: readonly Offer[], all: readonly Offer[]): void {
  print(
    formatTable(shown, [
      { title: "", value: (offer) => all.indexOf(offer) + 1, align: "right" },
      { title: "provider", value: ({ name }) => name },
      { title: "uses", value: ({ about }) => about },
    ]),
  );
}

/** An answer that is not all names and numbers is a search, after which the question comes again. */
async function askOffers(asking: Interview, offers: Offer[], suggested: string[]): Promise<Offer[]> {
  const find = (word: string) => offers.find(({ name }, index) => word === name || word === String(index + 1));
  for (;;) {
    const answer = await asking.ask(
      "Providers to add, by name or number, or a word to search for",
      suggested.join(" "),
    );
    const words = answer.toLowerCase().match(/[^\s,;，、]+/g) ?? [];
    const unknown = words.filter((word) => !find(word));
    if (unknown.length === 0) return [...new Set(words.flatMap((word) => find(word) ?? []))];
    const sought = unknown.join(" ");
    const presets: string[] = searchPresets(sought);
    const found = offers.filter(({ name, about }) => presets.includes(name) || holdsWords(`${name} ${about}`, sought));
    if (found.length > 0) printOffers(found, offers);
    else notify(`"${sought}" is not in the list.`);
  }
}
