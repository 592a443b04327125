// Makes a checkout ready to run: installs what is missing, and builds what is stale. npm runs it before `start` and
// `test`, after an install, and before packing. It may run before anything is installed, so it uses Node alone.
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const BUILD_INPUTS = ["src", "dashboard", "package-lock.json", "tsconfig.json", "scripts"];
/** Written last, so that a build that failed or was interrupted counts as stale. */
const BUILD_STAMP = "dist/.built";

const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

function run(title, script, args) {
  // Progress goes to standard error: `npm pack` prints the tarball's name on standard output.
  const { status, error } = spawnSync(process.execPath, [script, ...args], { stdio: ["ignore", 2, 2] });
  if (status === 0) return;
  console.error(`${title} failed.${error ? ` ${error.message}` : ""}`);
  process.exit(status ?? 1);
}

/** Through Node itself, since on Windows the commands in node_modules/.bin need a shell. */
function runTool(name, command, args) {
  run(command, join("node_modules", name, readJson("node_modules", name, "package.json").bin[command]), args);
}

function isInstalled() {
  const { packages } = readJson("package-lock.json");
  return Object.entries(packages).every(([folder, { version, optional, devOptional }]) => {
    if (folder === "" || optional || devOptional) return true;
    return existsSync(join(folder, "package.json")) && readJson(folder, "package.json").version === version;
  });
}

function install() {
  console.error("Installing the dependencies. If SQLite has to be compiled, this takes a few minutes, once.");
  // Not `npm ci`, which would throw away a compiled SQLite whenever another package changes.
  const flags = ["--no-save", "--include=dev", "--no-audit", "--no-fund"];
  // When npm itself asks for a build, only the build tools are lacking, and its own scripts must not start again.
  if (process.env.npm_lifecycle_event === "prepare") flags.push("--ignore-scripts");
  // The outer npm's options are inherited, and these would send the install elsewhere or skip it.
  flags.push("--global=false", "--location=project", "--dry-run=false", `--prefix=${process.cwd()}`);
  run("npm install", process.env.npm_execpath, ["install", ...flags]);
}

/** Folders count too: removing a file changes the time of its folder alone. */
function lastChange(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  return Math.max(stats.mtimeMs, ...readdirSync(path).map((name) => lastChange(join(path, name))));
}

function build() {
  const startedAt = new Date();
  rmSync("dist", { recursive: true, force: true });
  runTool("typescript", "tsc", []);
  runTool("vite", "vite", ["build", "--config", "scripts/bundle.config.js"]);
  runTool("vite", "vite", ["build", "--config", "scripts/bundle-libraries.config.js"]);
  runTool("vite", "vite", ["build", "dashboard"]);
  chmodSync("dist/cli/main.js", 0o755);
  writeFileSync(BUILD_STAMP, "");
  utimesSync(BUILD_STAMP, startedAt, startedAt);
}

/**
 * To build a git dependency, npm runs a second npm, which inherits `--global` and replaces the very folder that the
 * first is filling. That ends in an obscure error at best, and at worst in a link to a deleted clone.
 */
function refuseGlobalInstallFromGit({ _PACOTE_NO_PREPARE_: url, npm_config_global: isGlobal }) {
  if (!url || isGlobal !== "true") return;
  console.error("npm cannot build a package from git and install it globally in one step. Take two:");
  console.error(`  npm pack "${url}"`);
  console.error(`  npm install --global ./throughline-${readJson("package.json").version}.tgz`);
  process.exit(1);
}

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
refuseGlobalInstallFromGit(process.env);
if (!isInstalled()) install();
if (process.argv.includes("--rebuild") || Math.max(...BUILD_INPUTS.map(lastChange)) >= lastChange(BUILD_STAMP)) build();
