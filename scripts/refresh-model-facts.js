// Rewrites src/providers/facts/figures.ts: `npm run refresh:models [-- VERSION]`.
// The figures are those of pi's model catalogue, which follows models.dev and is corrected by hand for use in agents.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import spawn from "cross-spawn";

const SOURCE = "@earendil-works/pi-ai";
const OUTPUT = new URL("../src/providers/facts/figures.ts", import.meta.url);

/** Our name for each catalogue, and the source's. Resellers are left out: their models are found under the maker. */
const CATALOGUES = {
  openai: "openai",
  chatgpt: "openai-codex",
  anthropic: "anthropic",
  google: "google",
  deepseek: "deepseek",
  moonshotai: "moonshotai",
  "kimi-coding": "kimi-coding",
  "x-ai": "xai",
  zai: "zai",
  minimax: "minimax",
  mistral: "mistral",
  xiaomi: "xiaomi",
  qwen: "qwen-token-plan",
  groq: "groq",
  cerebras: "cerebras",
  together: "together",
  fireworks: "fireworks",
  nvidia: "nvidia",
  huggingface: "huggingface",
  opencode: "opencode",
};
/** A plan has no price per token. The source gives that of the same model by key. */
const PLANS = ["chatgpt", "kimi-coding"];
const LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

function run(command, args, cwd) {
  const { status, stdout, stderr, error } = spawn.sync(command, args, { cwd, encoding: "utf8" });
  if (status !== 0) throw new Error(`${command} failed: ${error?.message ?? stderr}`);
  return stdout;
}

/** "-" if the model does not reason, and "?" if it does but the source does not list every level. */
function efforts({ reasoning, thinkingLevelMap: levels = {} }) {
  if (!reasoning) return "-";
  if (!["minimal", "low", "medium", "high"].every((level) => level in levels)) return "?";
  const has = (level) => (level === "off" ? levels.off !== null : levels[level]?.toLowerCase() === level);
  return LEVELS.filter(has).join(",").replace("off", "none");
}

const rates = ({ input, output, cacheRead, cacheWrite }) =>
  [input, output, cacheRead || input, cacheWrite || input].map((rate) => Number(rate.toPrecision(6))).join("/");

function row(model, catalogue, resold) {
  const { id, maxTokens, input } = model;
  // The source has Qwen only as a plan, so its prices by token are those that OpenRouter passes on.
  const { cost } = (catalogue === "qwen" && resold.get(id)) || model;
  const tiers = cost.tiers ?? [];
  // The source stops a window where a dearer tier begins, to save its users money. The model itself takes more.
  const isCut = !PLANS.includes(catalogue) && tiers.some((tier) => tier.inputTokensAbove >= model.contextWindow);
  const window = (isCut && resold.get(id)?.contextWindow) || model.contextWindow;
  const hasPrice = !PLANS.includes(catalogue) && cost.input + cost.output > 0;
  const prices = hasPrice ? [rates(cost), ...tiers.map((tier) => `${tier.inputTokensAbove}:${rates(tier)}`)] : [];
  const output = maxTokens < window ? maxTokens : "?";
  return [id, window, output, input.includes("image") ? "images" : "text", efforts(model), ...prices].join(" ");
}

const folder = mkdtempSync(join(tmpdir(), "throughline-facts-"));
try {
  // Asked for by version, since npm would otherwise pick an old release that suits the running Node.
  const version = process.argv[2] ?? run("npm", ["view", SOURCE, "version"], folder).trim();
  const [{ filename }] = JSON.parse(run("npm", ["pack", `${SOURCE}@${version}`, "--json"], folder));
  run("tar", ["xzf", filename], folder);
  const read = (name) => JSON.parse(readFileSync(join(folder, "package/dist/providers/data", `${name}.json`), "utf8"));
  const modelsOf = (name) =>
    Object.values(read(name))
      .flatMap(Object.values)
      .filter((model) => model.type === "chat" && !model.id.includes("/routers/"))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
  const resold = new Map(modelsOf("openrouter").map((model) => [model.id.split("/").at(-1), model]));
  const sections = Object.entries(CATALOGUES).map(([ours, theirs]) => {
    const rows = modelsOf(theirs).map((model) => row(model, ours, resold));
    const odd = rows.find((line) => !/^[\w./:@~+-]+( [\w,./:?-]+)+$/.test(line) || line.includes("undefined"));
    if (rows.length === 0 || odd)
      throw new Error(`The source's "${theirs}" has changed its form: ${odd ?? "no models"}`);
    return `  ${/\W/.test(ours) ? `"${ours}"` : ours}: \`\n${rows.join("\n")}\`,`;
  });
  const date = read(".manifest").generatedAt.slice(0, 10);
  writeFileSync(
    OUTPUT,
    `// Written by \`npm run refresh:models\`. Figures of ${date}, from ${SOURCE} ${version} and models.dev (both MIT).
// A line is: name, window, longest reply, what it reads, efforts, then dollars per million tokens as
// input/output/cache read/cache write, and the same after "N:" for a prompt of more than N tokens.
export const FIGURES: Readonly<Record<string, string>> = {
${sections.join("\n")}
};
`,
  );
  console.log(`Wrote the figures of ${date}. Read the diff before you commit it.`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
