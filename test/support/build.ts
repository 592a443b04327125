import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The store's threads and spawned gateways run from dist/, so it must be as new as the source. */
export default function build() {
  run("typescript", "tsc", ["--noCheck", "--declaration", "false"]);
  run("vite", "vite.js", ["build", "--config", "scripts/bundle.config.js"]);
  // The compiler has just overwritten these bundles, and `npm pack` would take dist/ as it is.
  run("vite", "vite.js", ["build", "--config", "scripts/bundle-libraries.config.js"]);
}

function run(name: string, command: string, args: string[]) {
  const script = join(dirname(createRequire(import.meta.url).resolve(`${name}/package.json`)), "bin", command);
  const cwd = fileURLToPath(new URL("../..", import.meta.url));
  execFileSync(process.execPath, [script, ...args], { cwd, stdio: "inherit" });
}
