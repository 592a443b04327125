import { type Command, InvalidArgumentError, Option } from "commander";
import { PRESET_NAMES, PROVIDER_TYPES } from "../../config/presets.ts";
import type { Api } from "../routing/with-api.ts";
import { listing } from "./listing.ts";

const accounts = () => import("../routing/accounts.ts");
const providers = () => import("../routing/providers.ts");
const names = () => import("../routing/names.ts");
const projects = () => import("../routing/projects.ts");
const combos = () => import("../routing/combos.ts");

/** A command's action: loads its implementation, and calls it with the API and the command's own arguments. */
function through<Args extends unknown[]>(load: () => Promise<(api: Api, ...args: Args) => Promise<void>>) {
  return async (...args: Args) => {
    const [{ withApi }, action] = await Promise.all([import("../routing/with-api.ts"), load()]);
    await withApi((api) => action(api, ...args));
  };
}

export function addRoutingCommands(program: Command): void {
  addProviders(program.command("providers").description("list, add, edit and remove providers"));
  addAccounts(program.command("accounts").description("manage the keys and ChatGPT accounts in pools"));
  addCombos(program.command("combos").description("list, add, edit and remove combos"));
  addRoutes(program.command("routes").description("choose the model for each kind of request, and for lent jobs"));
  addProjects(program.command("project").alias("projects").description("say where a project's content may go"));
  addAliases(program.command("aliases").description("give models and combos other names"));

  const toggle = (flag: string, change: string) =>
    new Option(`${flag} <state>`, `send it after a change of ${change}`).choices(["on", "off"]).conflicts("reset");
  program
    .command("retention")
    .description("show or set when ChatGPT's reasoning is still sent after a switch")
    .addOption(toggle("--model-switch", "model"))
    .addOption(toggle("--account-switch", "account"))
    .option("--reset", "turn both off, and take the setting out of the config")
    .option("--json", "print JSON")
    .action(through(async () => (await import("../routing/retention.ts")).retention));
}

function addProjects(group: Command): void {
  listing(group, "show each project's rule").action(through(async () => (await projects()).listRules));
  group
    .command("set <folder>")
    .description("give a folder, all beneath it and its git worktrees a rule, or change the parts that are given")
    .option("--allow <models...>", "the only models that its content may go to, such as 'anthropic/*'")
    .addOption(new Option("--allow-all", "lift that limit").conflicts("allow"))
    .addOption(new Option("--memory <mode>", "whether other projects may recall it").choices(["shared", "private"]))
    .option("--route <routes...>", "its own routes, each as NAME=MODEL; NAME= unsets one")
    .action(through(async () => (await projects()).setRule));
  group
    .command("remove <folder>")
    .description("remove a folder's rule")
    .action(through(async () => (await projects()).removeRule));
}

function addProviders(group: Command): void {
  listing(group, "show each provider's credentials, spending and state").action(
    through(async () => (await providers()).listProviders),
  );
  group
    .command("presets [words...]")
    .description("list the known servers, or those that match the words")
    .option("--json", "print JSON")
    .action(async (words: string[], options: { json?: boolean }) => (await providers()).listPresets(words, options));
  group
    .command("set <name>")
    .description("add a provider, or change the settings that are given")
    .addOption(new Option("--type <type>", "its protocol").choices(PROVIDER_TYPES))
    .addOption(new Option("--preset <preset>", "a known server, in place of a type").choices(PRESET_NAMES))
    .option("--base-url <url>", "its address, if not the vendor's own")
    .option("--region <region>", "for bedrock and vertex")
    .option("--project <id>", "for vertex")
    .option("--profile <name>", "for bedrock: the AWS profile that signs")
    .option("--entra", "for azure: use this machine's Microsoft Entra sign-in")
    .option("--key-env <variables...>", "read its keys from these variables of the gateway's environment")
    .option("--ask-key", "read a key from the terminal or a pipe, and save it")
    .option("--forward", "send it the client's own credential")
    .option("--models <names...>", "the models to list")
    .option("--daily-cap <usd>", "skip it once it has cost this much in a UTC day", parseDollars)
    .option("--unset <keys...>", "remove these keys of its config")
    .action(through(async () => (await providers()).setProvider));
  group
    .command("remove <name>")
    .description("remove a provider, with its accounts")
    .action(through(async () => (await providers()).removeProvider));
}

function addAccounts(group: Command): void {
  listing(group, "show each account's quota and cooldown").action(through(async () => (await accounts()).listAccounts));
  group
    .command("add")
    .description("sign in to one of your ChatGPT accounts with `codex login`, and add it to the pool")
    .argument("[args...]", "for `codex login`, after --, such as --device-auth")
    .option("--provider <name>", "if several can hold accounts")
    .option("--label <text>", "what to call it, in place of its email address")
    .action(through(async () => (await accounts()).addAccount));
  group
    .command("remove <account>")
    .description("delete a ChatGPT account's tokens, by its label or id")
    .option("--provider <name>", "if several hold it")
    .action(through(async () => (await accounts()).removeAccount));
  group
    .command("reset [account]")
    .description("end the cooldowns of one account, of one provider or of all")
    .option("--provider <name>", "only this provider's")
    .action(through(async () => (await accounts()).resetAccounts));
}

function addCombos(group: Command): void {
  listing(group, "show each combo's targets").action(through(async () => (await combos()).listCombos));
  const strategy = new Option("--strategy <strategy>", "failover, unless a target has a weight");
  group
    .command("set <name> <targets...>")
    .description("add or replace a combo; a target is provider/model, or provider/model=WEIGHT")
    .addOption(strategy.choices(["failover", "round-robin"]))
    .option("--return", "take a thread back to the first choice, at a prompt or compaction, once that is free")
    .action(through(async () => (await combos()).setCombo));
  group
    .command("remove <name>")
    .description("remove a combo")
    .action(through(async () => (await combos()).removeCombo));
}

function addRoutes(group: Command): void {
  listing(group, "show each route, its model and its job").action(through(async () => (await names()).listRoutes));
  group
    .command("set <route> <model>")
    .description("name the model, combo or alias of a route")
    .action(through(async () => (await names()).setRoute));
  group
    .command("remove <route>")
    .description("unset a route")
    .action(through(async () => (await names()).removeRoute));
}

function addAliases(group: Command): void {
  listing(group, "show each alias").action(through(async () => (await names()).listAliases));
  group
    .command("set <name> <model>")
    .description("add or replace an alias for a model or a combo")
    .action(through(async () => (await names()).setAlias));
  group
    .command("remove <name>")
    .description("remove an alias")
    .action(through(async () => (await names()).removeAlias));
}

function parseDollars(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError("Expected an amount such as 20 or 2.50.");
  return Number(text);
}
