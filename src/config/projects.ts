import { homedir } from "node:os";
import { join, posix } from "node:path";
import { LRUCache } from "lru-cache";
import type { Mistake } from "./mistakes.ts";
import { inMainRepository, projectRoot, realPath } from "./project-root.ts";
import type { Findings } from "./provider-reader.ts";
import type { Config, ConfigFile, ProjectRule } from "./schema.ts";

// Which rules hold where. What a rule then allows is for `routing/permit.ts` to say.

type Rules = Pick<Config, "projects">;

/** A client may be on another system than the gateway, so both kinds of path count everywhere. */
const FOLDER = /^([\\/]|[a-z]:[\\/])/i;
const WINDOWS_FOLDER = /^([a-z]:|\\\\)/i;
const IGNORES_CASE = process.platform === "darwin" || process.platform === "win32";

export function resolveProjects(written: ConfigFile["projects"], findings: Findings): ProjectRule[] {
  const rules = Object.entries(written).map(([name, rule]) => {
    if (/^\.\.?([\\/]|$)/.test(name)) {
      findings.mistakes.push({ path: ["projects", name], message: "a folder needs its whole path" });
    }
    const path = /^~([\\/]|$)/.test(name) ? join(homedir(), name.slice(1)) : name;
    if (FOLDER.test(path) && path.includes("*")) {
      findings.mistakes.push({ path: ["projects", name], message: "a folder covers all beneath it, and takes no *" });
    }
    return { ...rule, name, folders: FOLDER.test(path) ? [...new Set([path, realPath(path)])] : [] };
  });
  const depth = ({ folders }: ProjectRule) => comparable(folders.at(-1) ?? "").length;
  return rules.sort((a, b) => depth(b) - depth(a));
}

/** A pattern with a typo in it allows nothing, which is safe but puzzling. */
export function* unmatchedPatterns(config: Pick<Config, "projects" | "providers" | "combos" | "aliases">) {
  const named = [...config.combos.keys(), ...config.aliases.keys()];
  for (const { name, allow = [] } of config.projects) {
    for (const [index, pattern] of allow.entries()) {
      const [provider = "", model] = pattern.split("/");
      if (model === undefined || config.providers.has(provider)) continue;
      if (named.some((other) => other.startsWith(`${provider}/`))) continue;
      const message = `there is no provider named "${provider}"`;
      yield { path: ["projects", name, "allow", index], message } satisfies Mistake;
    }
  }
}

/** All the rules that hold for a project or a folder, innermost first. */
export function rulesFor({ projects }: Rules, project: string | null | undefined): ProjectRule[] {
  if (projects.length === 0 || !project) return [];
  const places = placesOf(project);
  return projects.filter(
    ({ name, folders }) =>
      name === project || folders.some((folder) => places.some((place) => isWithin(place, folder))),
  );
}

/** The routes of a project: its rules' own, and the gateway's for the rest. */
export function routesFor(
  config: Rules & Pick<Config, "routes">,
  project: string | null | undefined,
): Config["routes"] {
  const outermostFirst = rulesFor(config, project).toReversed();
  return Object.assign({}, config.routes, ...outermostFirst.map(({ routes }) => routes));
}

/**
 * The project that a working directory's threads and memories are filed under. That is mostly `root`, its repository. But
 * the name must lead to the directory's rules for good: also if one covers only a part of it, or a worktree is removed.
 */
export function projectAt(config: Rules, directory: string, root = projectRoot(directory)): string {
  const rules = rulesFor(config, directory);
  if (rules.length === 0) return root;
  const keepsRules = (name: string) =>
    rules.every((rule) => rule.name === name || rule.folders.some((folder) => isWithin(name, folder)));
  const names = [root, ...placesOf(root), ...rules.flatMap(({ folders }) => folders)];
  return names.find(keepsRules) ?? directory;
}

/** Every turn asks, and the answer takes several looks at the disk. */
const knownPlaces = new LRUCache<string, string[]>({ max: 1024, ttl: 2_000 });

/** A folder as it is written, with its links followed, and in its main repository if it is in a worktree. */
function placesOf(project: string): string[] {
  if (!FOLDER.test(project)) return [];
  let places = knownPlaces.get(project);
  if (places === undefined) {
    const real = realPath(project);
    const main = inMainRepository(real);
    places = main === undefined ? [project, real] : [project, real, main, realPath(main)];
    knownPlaces.set(project, places);
  }
  return places;
}

const isWithin = (path: string, folder: string) => comparable(path).startsWith(comparable(folder));

/** With a slash at its end, so that `/srv/acme` is no prefix of `/srv/acme-two`. */
function comparable(path: string): string {
  const isWindows = WINDOWS_FOLDER.test(path);
  const normal = posix.normalize(`${isWindows ? path.replaceAll("\\", "/") : path}/`).normalize("NFC");
  return isWindows || IGNORES_CASE ? normal.toLowerCase() : normal;
}

/** Whether any project has a model for the job. Whether this one has is for the job's plan to say. */
export function hasRoute(config: Rules & Pick<Config, "routes">, job: keyof Config["routes"]): boolean {
  return config.routes[job] !== undefined || config.projects.some(({ routes }) => routes?.[job] !== undefined);
}
