// biome-ignore-all lint/suspicious/noExplicitAny: scaffolding
// Scaffolding until these modules exist: each is loaded if it is there. Import them directly, and delete this file.
import { existsSync } from "node:fs";

async function load(path: string): Promise<any> {
  const url = new URL(path + import.meta.url.slice(-3), import.meta.url);
  return existsSync(url) ? import(url.href) : {};
}

const absent = (name: string) => () => {
  throw new Error(`${name} does not exist yet.`);
};

export const { createTurns = () => ({ run: absent("createTurns") }) } = await load("../turn/turns");
