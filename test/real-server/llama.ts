import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";
import { writeGguf } from "./gguf.ts";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];
const TEMPLATE = fileURLToPath(new URL("template.jinja", import.meta.url));
const CACHE = process.env.THROUGHLINE_TEST_CACHE ?? fileURLToPath(new URL(".cache", import.meta.url));

const isInstalled = (command: string) => spawnSync(command, ["--version"]).error === undefined;

/** One of llama.cpp's programs: from the PATH, else from conda-forge. */
function program(name: string): string {
  const folder = join(CACHE, "llama");
  if (isInstalled("llama-server")) return name;
  if (!existsSync(join(folder, "bin", name))) {
    if (!isInstalled("micromamba"))
      throw new Error("Put llama.cpp's programs on the PATH, or micromamba to fetch them.");
    execFileSync("micromamba", ["create", "-qy", "-p", folder, "-c", "conda-forge", "llama.cpp=*=cpu*"]);
  }
  return join(folder, "bin", name);
}

async function modelFile(): Promise<string> {
  const [path, folder] = [join(CACHE, "smol.gguf"), join(CACHE, "download")];
  if (existsSync(path)) return path;
  mkdirSync(folder, { recursive: true });
  for (const name of FILES) {
    const reply = await fetch(`${process.env.HF_ENDPOINT ?? "https://huggingface.co"}/${MODEL}/resolve/main/${name}`);
    if (!reply.ok) throw new Error(`Could not download ${name} of ${MODEL}: ${reply.status}`);
    writeFileSync(join(folder, name), Buffer.from(await reply.arrayBuffer()));
  }
  const [wide, small] = [join(folder, "bf16.gguf"), join(folder, "q8.gguf")];
  writeGguf(folder, wide, 32_768);
  execFileSync(program("llama-quantize"), [wide, small, "Q8_0"], { stdio: "ignore" });
  renameSync(small, path);
  rmSync(folder, { recursive: true });
  return path;
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** llama.cpp's own server on loopback, with a model of 135 million weights under the name `smol`. */
export async function startLlama(window: number) {
  const port = await freePort();
  const options = {
    model: await modelFile(),
    alias: "smol",
    port,
    "ctx-size": window,
    parallel: 1,
    "chat-template-file": TEMPLATE,
  };
  const args = Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const child = spawn(program("llama-server"), [...args, "--offline"], { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (chunk) => {
    log += chunk;
  });
  const close = async () => void (child.exitCode === null && child.kill("SIGKILL") && (await once(child, "exit")));
  const isReady = async () => {
    if (!(await fetch(`http://127.0.0.1:${port}/health`).catch(() => undefined))?.ok) throw new Error(log);
  };
  await vi
    .waitFor(isReady, { timeout: 60_000, interval: 200 })
    .catch((error) => close().then(() => Promise.reject(error)));
  return { baseUrl: `http://127.0.0.1:${port}/v1`, log: () => log, close };
}
