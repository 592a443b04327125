import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";

const exe = process.platform === "win32" ? ".exe" : "";

function versionsIn(dir: string): string[] {
  const names = existsSync(dir) ? readdirSync(dir) : [];
  return names.sort((a, b) => Number(b) - Number(a)).map((name) => join(dir, name, "bin"));
}

/** The folder of PostgreSQL's server programs, if they are installed. */
export const postgresBin = [...(process.env.PATH ?? "").split(delimiter), ...versionsIn("/usr/lib/postgresql")].find(
  (dir) => existsSync(join(dir, `postgres${exe}`)) && existsSync(join(dir, `initdb${exe}`)),
);

/** PostgreSQL refuses to run as root. */
function account() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as { port: number };
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export async function queryPostgres(url: string, statement: string): Promise<any[]> {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return (await client.query(statement).finally(() => client.end())).rows;
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** A real server in a temporary folder, on a port of its own. */
export async function startPostgres({ fsync = false } = {}) {
  if (!postgresBin) throw new Error("PostgreSQL's `postgres` and `initdb` are not on PATH or in /usr/lib/postgresql.");
  const program = (name: string) => join(postgresBin, name + exe);
  const dir = mkdtempSync(join(tmpdir(), "throughline-postgres-"));
  const user = account();
  if (user) chownSync(dir, user.uid, user.gid);
  const options = { ...user, cwd: dir };
  const flags = ["-D", dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
  await promisify(execFile)(program("initdb"), flags, options);
  const port = await freePort();
  const urlOf = (database: string) => `postgres://postgres@127.0.0.1:${port}/${database}`;
  const settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", `fsync=${fsync}`, "shared_buffers=32MB"];
  let server: ReturnType<typeof spawn> | undefined;
  let databases = 0;
  const killOnExit = () => server?.kill("SIGQUIT");
  process.once("exit", killOnExit);

  async function start() {
    const args = ["-D", dir, "-p", String(port), ...settings.flatMap((setting) => ["-c", setting])];
    const child = spawn(program("postgres"), args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    server = child;
    let log = "";
    child.stderr.on("data", (chunk) => {
      log = (log + chunk).slice(-2000);
    });
    while (!(await queryPostgres(urlOf("postgres"), "SELECT 1").catch(() => undefined))) {
      if (child.exitCode !== null) throw new Error(`PostgreSQL did not start:\n${log}`);
      await sleep(25);
    }
  }

  /** As abruptly as a crash: the next start recovers from the log. */
  async function stop() {
    const child = server;
    server = undefined;
    if (child?.exitCode === null && child.kill("SIGQUIT")) await once(child, "exit");
  }

  await start();
  return {
    start,
    stop,
    /** The URL of a new, empty database. */
    async createDatabase() {
      const name = `test_${++databases}`;
      await queryPostgres(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async close() {
      await stop();
      process.off("exit", killOnExit);
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
