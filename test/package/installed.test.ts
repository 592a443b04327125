import { spawn as spawnNode } from "node:child_process";
import { once } from "node:events";
import { cpSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import spawn from "cross-spawn";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { signedFor, startVendors, type Vendors } from "../providers/vendors.ts";
import { createAgent } from "../support/agents.ts";

const MOST_BYTES = 80_000_000;
const SQLITE = join("node_modules", "better-sqlite3", "build");

// It needs a registry, and so is not part of `npm test`.
describe.runIf(process.env.THROUGHLINE_TEST_FULL || process.env.npm_lifecycle_event === "test:package")(
  "the packed tarball, installed outside the checkout,",
  () => {
    let folder: string;
    let vendors: Vendors;
    let config: object;
    let env: NodeJS.ProcessEnv;

    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), "throughline-installed-"));
      const npm = (cwd: string, ...args: string[]) => {
        const { status, stdout, stderr } = spawn.sync("npm", [...args, "--ignore-scripts"], { cwd, encoding: "utf8" });
        expect(status, stderr).toBe(0);
        return stdout.trim().split("\n").at(-1)!;
      };
      const tarball = npm(".", "pack", "--pack-destination", folder);
      writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
      npm(folder, "install", `./${tarball}`, "--prefer-offline", "--no-audit", "--no-fund");
      // Compiling SQLite again would take minutes. The checkout's build is what the install would have left.
      cpSync(SQLITE, join(folder, SQLITE), { recursive: true });

      vendors = await startVendors();
      config = { providers: { aws: vendors.provider("bedrock"), google: vendors.provider("vertex") } };
      mkdirSync(join(folder, "home"));
      const { PATH, SystemRoot, AWS_EC2_METADATA_DISABLED, METADATA_SERVER_DETECTION } = process.env;
      const home = { HOME: folder, THROUGHLINE_HOME: join(folder, "home") };
      env = { PATH, SystemRoot, AWS_EC2_METADATA_DISABLED, METADATA_SERVER_DETECTION, ...home, ...vendors.env };
    }, 600_000);

    afterAll(async () => {
      await vendors?.close();
      rmSync(folder, { recursive: true, force: true });
    });

    async function expectToServe(args: string[]) {
      const child = spawnNode(process.execPath, args, { cwd: folder, env, stdio: ["ignore", "pipe", "inherit"] });
      onTestFinished(async () => void (child.kill("SIGKILL") && (await once(child, "exit"))));
      let output = "";
      child.stdout.on("data", (text) => (output += text));
      await expect.poll(() => output, { timeout: 30_000 }).toMatch(/listening on \S+\n/);
      const baseUrl = /listening on (\S+)/.exec(output)![1];

      for (const model of ["google/gemini-3.5-flash", "aws/anthropic.claude-sonnet-4-6"]) {
        vendors.sims[model.startsWith("aws") ? "anthropic" : "gemini"].reply("Hello from the package.");
        const { text, raw } = await createAgent("responses", { baseUrl, model }).run("Hello.");
        expect(text, raw).toBe("Hello from the package.");
      }
      expect(signedFor(vendors.requests.at(-1))).toBe("eu-west-1 bedrock");
      expect(await (await fetch(baseUrl)).text()).toContain("<script");
    }

    test("takes under 80 MB on disk", () => {
      const modules = join(folder, "node_modules");
      const files = readdirSync(modules, { recursive: true }).map((name) => lstatSync(join(modules, String(name))));
      // Windows counts no blocks.
      const bytes = files.reduce((sum, { blocks, size }) => sum + Math.max(blocks * 512 || 0, size), 0);
      console.log(`Installed, it takes ${(bytes / 1e6).toFixed(1)} MB.`);
      expect(bytes).toBeLessThan(MOST_BYTES);
    });

    test("serves a turn as a command", async () => {
      writeFileSync(join(folder, "home", "config.json"), JSON.stringify(config));
      await expectToServe([join("node_modules", "throughline", "dist", "cli", "main.js"), "serve", "--port", "0"]);
    });

    test("serves a turn as a library", async () => {
      const program = `import { createGateway } from "throughline";
        console.log("listening on", (await createGateway({ port: 0, config: ${JSON.stringify(config)} })).url);`;
      await expectToServe(["--input-type=module", "-e", program]);
    });
  },
);
