import { type Command, InvalidArgumentError } from "commander";
import { listing } from "./listing.ts";

const actions = () => import("../keys.ts");

export function addKeysCommand(program: Command): void {
  const keys = program.command("keys").description("manage client keys; once one exists, every request needs one");
  keys
    .command("create")
    .description("make a key and print it, this once")
    .option("--tenant <name>", "whose threads, state and memory it reaches", tenantName, "default")
    .option("--name <text>", "what it is for", label)
    .option("--models <names>", "the only models that it may use, separated by commas; provider/* is allowed", models)
    .option("--requests-per-minute <n>", "limit its rate", count)
    .option("--concurrency <n>", "limit its requests at once", count)
    .option("--daily-cap-usd <dollars>", "limit what it spends in a UTC day", dollars)
    .option("--json", "print JSON")
    .action(async (options) => (await actions()).create(options));
  listing(keys, "list the keys, without their secrets").action(async (options) => (await actions()).list(options));
  keys
    .command("revoke <id>")
    .description("refuse a key from now on, on every node")
    .option("--erase", "also remove its record; with no key on record, a gateway on loopback needs none")
    .action(async (id, options) => (await actions()).revoke(id, options));
}

function matching(text: string, pattern: RegExp, rule: string): string {
  if (!pattern.test(text)) throw new InvalidArgumentError(rule);
  return text;
}

export const tenantName = (text: string) =>
  matching(text, /^[A-Za-z0-9][\w.@-]{0,63}$/, "A tenant's name is up to 64 letters, digits, _ . @ and -.");

const label = (text: string) => matching(text, /^\P{Cc}{1,200}$/u, "A name is one line of up to 200 characters.");

const count = (text: string) => Number(matching(text, /^[1-9]\d{0,8}$/, "Give a whole number, 1 or more."));

const dollars = (text: string) => Number(matching(text, /^(?=.*\d)\d{0,9}(\.\d+)?$/, "Give an amount, such as 12.50."));

function models(text: string, earlier: string[] = []): string[] {
  const rule = "Give models' names, separated by commas.";
  return [...earlier, ...text.split(",").map((name) => matching(name.trim(), /^\S{1,200}$/, rule))];
}
