import fc from "fast-check";

// A random gateway, and what each of its lists means. This knows nothing of how the gateway decides.

export const MODELS = {
  claude: "claude/claude-opus-5-6",
  openai: "openai/gpt-5.5",
  google: "google/gemini-3.7-flash",
  local: "local/small",
};
export type Provider = keyof typeof MODELS;
export const PROVIDERS = Object.keys(MODELS) as Provider[];

/** The second lies inside the first, and the third only looks as if it did. */
export const FOLDERS = ["/srv/acme", "/srv/acme/vault", "/srv/acme-two", "/srv/hobby"];
export const ROUTES = ["default", "side", "subagent", "search", "vision", "safety", "notes", "embeddings"];

const model = fc.constantFrom(...Object.values(MODELS));
export const name = fc.oneof(model, fc.constantFrom("inner", "outer", "fast"));
const pattern = fc.constantFrom(
  ...PROVIDERS.map((provider) => `${provider}/*`),
  MODELS.openai,
  "inner",
  "outer",
  "fast",
);
const allow = fc.uniqueArray(pattern, { minLength: 1, maxLength: 3 });
const strategy = fc.constantFrom("failover", "round-robin");
const routes = fc.record(Object.fromEntries(ROUTES.map((route) => [route, name])), { requiredKeys: [] });
const rule = fc.record({ allow, memory: fc.constantFrom("shared", "private"), routes }, { requiredKeys: [] });

export const scenes = fc.record({
  inner: fc.record({ strategy, targets: fc.uniqueArray(model, { minLength: 2, maxLength: 3 }) }),
  outer: fc.record({ strategy, targets: fc.shuffledSubarray(["inner", "fast", MODELS.local], { minLength: 2 }) }),
  fast: model,
  routes: fc.record(Object.fromEntries(ROUTES.map((route) => [route, name]))),
  projects: fc.record(Object.fromEntries(FOLDERS.slice(0, 3).map((folder) => [folder, rule])), { requiredKeys: [] }),
  keyModels: fc.option(allow, { nil: undefined, freq: 2 }),
});
export type Scene = typeof scenes extends fc.Arbitrary<infer Value> ? Value : never;

function providersOf(scene: Scene, name: string): string[] {
  if (name === "fast") return providersOf(scene, scene.fast);
  if (name === "inner" || name === "outer") return scene[name].targets.flatMap((one) => providersOf(scene, one));
  return [name.split("/")[0]];
}

export const rulesAt = (scene: Scene, folder: string): any[] =>
  Object.entries(scene.projects).flatMap(([at, rule]) => (`${folder}/`.startsWith(`${at}/`) ? [rule] : []));

/** Whether what was said in a folder, with the scene's key, may reach a provider. */
export function mayReach(scene: Scene, folder: string, provider: string): boolean {
  const lists = [scene.keyModels, ...rulesAt(scene, folder).map((rule) => rule.allow)].filter(Boolean);
  return lists.every((list) => list.some((entry: string) => providersOf(scene, entry).includes(provider)));
}
