import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { ProjectView } from "../../server/api/projects.ts";
import { notify, print, printListing } from "../output.ts";
import { describeRule } from "../rule-in-force.ts";
import type { Api } from "./with-api.ts";

export interface RuleOptions {
  allow?: string[];
  allowAll?: boolean;
  memory?: ProjectView["memory"];
  /** Each is `NAME=MODEL`, or `NAME=` to unset one. */
  route?: string[];
}

const readRules = async (api: Api) => (await api<{ projects: ProjectView[] }>("GET", "/projects")).projects;

const pathOf = (name: string) => `/projects/${encodeURIComponent(name)}`;

export async function listRules(api: Api, { json }: { json?: boolean }): Promise<void> {
  const shown = (routes: ProjectView["routes"]) => Object.entries(routes).map(([name, model]) => `${name}=${model}`);
  printListing(await readRules(api), {
    json,
    empty: "No project has a rule. Give this one a rule with `throughline project set . --allow 'provider/*'`.",
    columns: [
      { title: "project", value: ({ name }) => name, fit: "wrap" },
      { title: "allows", value: ({ allow }) => (allow ? allow.join(" ") || "nothing" : "any model"), fit: "wrap" },
      { title: "memory", value: ({ memory }) => memory },
      { title: "routes", value: ({ routes }) => shown(routes).join(" "), fit: "wrap" },
    ],
  });
}

/** Changes only what is given, so that setting `--memory` cannot drop a list of models unseen. */
export async function setRule(api: Api, typed: string, options: RuleOptions): Promise<void> {
  const { allowAll, memory, route = [] } = options;
  const allow = options.allow?.flatMap((list) => list.split(/[,\s]+/)).filter(Boolean);
  if (!allow && !allowAll && !memory && route.length === 0) throw new Error("Give --allow, --memory or --route.");
  const rules = await readRules(api);
  const name = ruleNamed(typed, rules);
  const before = rules.find((rule) => rule.name === name);
  const routes = Object.entries({ ...before?.routes, ...Object.fromEntries(route.map(readRoute)) });
  const saved = await api<ProjectView>("PUT", pathOf(name), {
    allow: allowAll ? undefined : (allow ?? before?.allow),
    memory: memory ?? before?.memory,
    routes: Object.fromEntries(routes.filter(([, model]) => model)),
  });
  print(describeRule(saved));
  if (before === undefined && !existsSync(name)) {
    notify(`There is no folder ${name} here. The rule holds for clients that give this as their project or folder.`);
  }
  const { providers } = await api<{ providers: { name: string }[] }>("GET", "/providers");
  for (const pattern of allow ?? []) {
    const [start] = pattern.split("/");
    const isKnown = providers.some((provider) => provider.name === start);
    if (pattern.includes("/") && !isKnown) notify(`There is no provider named "${start}".`);
    if (pattern === start && isKnown)
      notify(`"${pattern}" names a model or a combo. For the provider, write '${pattern}/*'.`);
  }
}

export async function removeRule(api: Api, typed: string): Promise<void> {
  const name = ruleNamed(typed, await readRules(api));
  await api("DELETE", pathOf(name));
  print(`Removed the rule for ${name}.`);
}

/** What was typed is a folder if it is one, or is written as a relative one. Otherwise it is a name, or another machine's path. */
function ruleNamed(typed: string, rules: readonly ProjectView[]): string {
  if (rules.some(({ name }) => name === typed)) return typed;
  return existsSync(typed) || /^\.\.?[\\/]/.test(typed) ? resolve(typed) : typed;
}

function readRoute(text: string): [string, string] {
  const [, name, model] = /^([^=]+)=(.*)$/.exec(text) ?? [];
  if (name === undefined || model === undefined)
    throw new Error(`--route takes NAME=MODEL, as in side=local/qwen3:8b.`);
  return [name.trim(), model.trim()];
}
