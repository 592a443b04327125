import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { locateHome, readGatewayRecord } from "../../src/config/home.ts";
import { clientsFolder, createSandbox, type RunOptions } from "../support/clients/process.ts";
import { CLI } from "../support/gateway.ts";

/** Keeps the real agents from calling home. */
const OFFLINE = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  CLAUDE_CODE_MAX_RETRIES: "1",
  DISABLE_TELEMETRY: "1",
  DISABLE_ERROR_REPORTING: "1",
  DISABLE_AUTOUPDATER: "1",
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_MODELS_FETCH: "1",
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
  npm_config_offline: "true",
};

export const CODEX_CONFIG = `# Mine, with a café in it.
approval_policy = "never" # no questions
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
apps = false
`;

export function write(path: string, content: string | Buffer, mode?: number) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
}

export const read = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : undefined);

/** On a free port, until the test ends. */
export async function listen(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  return { port, url: `http://127.0.0.1:${port}`, close };
}

/** Someone with the real agents on their PATH and a home of their own, until the test ends. */
export function createUser({ config }: { config?: object } = {}) {
  const sandbox = createSandbox();
  const home = locateHome(join(sandbox.home, "gateway"));
  const bin = join(sandbox.home, "bin");
  const [codexHome, claudeHome] = [join(sandbox.home, "my codex"), join(sandbox.home, "my claude")];
  const env = {
    ...OFFLINE,
    PATH: [bin, join(clientsFolder, "node_modules", ".bin"), process.env.PATH].join(delimiter),
    THROUGHLINE_HOME: home.dir,
    THROUGHLINE_PORT: "0",
    CODEX_HOME: codexHome,
    CLAUDE_CONFIG_DIR: claudeHome,
  };
  const start = (command: string, args: string[], options: RunOptions = {}) =>
    sandbox.start(command, args, { ...options, env: { ...env, ...options.env } });
  if (config) write(home.configFile, JSON.stringify(config));
  write(join(codexHome, "config.toml"), CODEX_CONFIG);

  onTestFinished(async () => {
    if (readGatewayRecord(home)) await start(process.execPath, [CLI, "stop"]);
    await sandbox.close();
  });
  return {
    home,
    env,
    folder: sandbox.home,
    work: sandbox.work,
    codexFile: join(codexHome, "config.toml"),
    claudeFile: join(claudeHome, "settings.json"),
    start,
    throughline: (args: string[], options?: RunOptions) => start(process.execPath, [CLI, ...args], options),
    /** Puts a Node script on the PATH, ahead of any real program of that name. */
    install(name: string, script: string) {
      write(join(bin, `${name}.cjs`), script);
      write(join(bin, `${name}.cmd`), `@"${process.execPath}" "%~dp0${name}.cjs" %*\r\n`);
      write(join(bin, name), `#!/bin/sh\nexec "${process.execPath}" "$0.cjs" "$@"\n`, 0o755);
    },
  };
}
