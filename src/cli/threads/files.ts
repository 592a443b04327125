import { once } from "node:events";
import { open, readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { getSystemErrorMap } from "node:util";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { formatArchive, parseArchives } from "../../continuity/archive.ts";
import { mintToken } from "../../conversation/tokens.ts";
import { DEFAULT_TENANT } from "../../server/access/tenant.ts";
import { drain } from "../../store/pacing.ts";
import type { ThreadKey } from "../../store/records/threads.ts";
import type { Store } from "../../store/store.ts";
import { withStore } from "../memory/with-store.ts";
import { notify, print, printableJson } from "../output.ts";
import { threadsApiOf } from "../routing/with-api.ts";
import { namedThread } from "./choose.ts";
import { Threads } from "./client.ts";

const ALL = 2 ** 31 - 1;
const NEWLINE = 0x0a;
/** Windows PowerShell redirects output as UTF-16, with a byte-order mark. */
const encodingOf = (bytes: Buffer) => getBOMEncoding(bytes) ?? "utf-8";
const threads = (count: number) => `${count} ${count === 1 ? "thread" : "threads"}`;

const cannot = (verb: string, path: string) => (cause: NodeJS.ErrnoException) => {
  const reason = getSystemErrorMap().get(cause.errno ?? 0)?.[1] ?? cause.message;
  throw new Error(`Cannot ${verb} ${path}: ${reason}.`, { cause });
};

export async function exportThreads(
  names: string[],
  { tenant = DEFAULT_TENANT, output }: { tenant?: string; output?: string },
) {
  await withStore(async (store) => {
    const all = names.length > 0 ? [] : await store.listThreads({ tenant, limit: ALL, offset: 0 });
    const named = await Promise.all(names.map((name) => namedThread(new Threads(threadsApiOf(store), tenant), name)));
    const ids = new Set([...named.map(({ id }) => id), ...all.reverse().map(({ id }) => id)]);
    const keys = [...ids].map((thread) => ({ tenant, thread }));
    if (output === undefined || output === "-") {
      for await (const text of archives(store, keys))
        if (!process.stdout.write(text)) await once(process.stdout, "drain");
    } else {
      await append(output, archives(store, keys));
      notify(`Added ${threads(keys.length)} to ${output}.`);
    }
  });
}

async function* archives(store: Store, keys: readonly ThreadKey[]): AsyncGenerator<string> {
  for (const key of keys) {
    const archive = await store.exportThread(key);
    if (archive !== undefined) yield printableJson(formatArchive(archive));
  }
}

async function append(path: string, texts: AsyncIterable<string>): Promise<void> {
  const file = await open(path, "a+", 0o600).catch(cannot("write", path));
  try {
    const { size } = await file.stat();
    const bytesAt = async (position: number) => (await file.read(Buffer.alloc(3), 0, 3, position)).buffer;
    if (encodingOf(await bytesAt(0)) !== "utf-8") throw new Error(`${path} is not UTF-8, so nothing was added to it.`);
    if (size > 0 && (await bytesAt(size - 1))[0] !== NEWLINE) await file.appendFile("\n");
    for await (const text of texts) await file.appendFile(text);
  } finally {
    await file.close();
  }
}

export async function importThreads(path: string, { tenant = DEFAULT_TENANT }: { tenant?: string }): Promise<void> {
  const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path).catch(cannot("read", path)));
  let archives: ReturnType<typeof parseArchives>;
  try {
    archives = parseArchives(new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes));
  } catch (cause) {
    const isUndecodable = (cause as NodeJS.ErrnoException).code === "ERR_ENCODING_INVALID_ENCODED_DATA";
    const problem = isUndecodable
      ? `The input is not valid ${encodingOf(bytes).toUpperCase()}.`
      : (cause as Error).message;
    throw new Error(`${problem} Nothing was imported.`, { cause });
  }
  if (archives.length === 0) throw new Error("The input is empty. Nothing was imported.");
  await withStore(async (store) => {
    await store.importThreads({ tenant, archives, epoch: mintToken(), at: Date.now() });
    await drain(store.indexMemories);
  });
  print(`Imported ${threads(new Set(archives.map(({ thread }) => thread.id)).size)}.`);
}
