import type { AliasView, RouteView } from "../../server/api/names.ts";
import { formatTable, print, printJson, printListing } from "../output.ts";
import type { Api } from "./with-api.ts";

export async function listRoutes(api: Api, { json }: { json?: boolean }): Promise<void> {
  const { routes } = await api<{ routes: RouteView[] }>("GET", "/routes");
  if (json) return printJson(routes);
  const table = formatTable(routes, [
    { title: "route", value: ({ name }) => name },
    { title: "model", value: ({ model }) => model },
    { title: "job", value: ({ about }) => about, fit: "wrap" },
  ]);
  print(table);
}

export async function setRoute(api: Api, name: string, model: string): Promise<void> {
  const saved = await api<RouteView>("PUT", `/routes/${encodeURIComponent(name)}`, { model });
  print(`The route ${saved.name} now goes to ${saved.model}.`);
}

export async function removeRoute(api: Api, name: string): Promise<void> {
  await api("DELETE", `/routes/${encodeURIComponent(name)}`);
  print(`The route ${name} is now unset.`);
}

export async function listAliases(api: Api, { json }: { json?: boolean }): Promise<void> {
  const { aliases } = await api<{ aliases: AliasView[] }>("GET", "/aliases");
  printListing(aliases, {
    json,
    empty: "There are no aliases. Add one with `throughline aliases set NAME provider/model`.",
    columns: [
      { title: "alias", value: ({ name }) => name },
      { title: "stands for", value: ({ model }) => model },
    ],
  });
}

export async function setAlias(api: Api, name: string, model: string): Promise<void> {
  const saved = await api<AliasView>("PUT", `/aliases/${encodeURIComponent(name)}`, { model });
  print(`${saved.name} now stands for ${saved.model}.`);
}

export async function removeAlias(api: Api, name: string): Promise<void> {
  await api("DELETE", `/aliases/${encodeURIComponent(name)}`);
  print(`Removed the alias ${name}.`);
}
