import type { Command } from "commander";
import { openHome } from "../../config/home.ts";
import { printListing } from "../output.ts";

export function addModelsCommand(program: Command): void {
  program
    .command("models")
    .description("list the models and combos on offer, starting the gateway if need be")
    .argument("[filter]", "only names that contain this")
    .option("--json", "print JSON")
    .action(async (filter = "", { json }: { json?: boolean }) => {
      const { ensureGateway } = await import("../gateway-process.ts");
      const { listModels } = await import("../agents/connect.ts");
      const { apiOf, readRemote } = await import("../remote/record.ts");
      const remote = readRemote();
      const all = await listModels(remote ? apiOf(remote) : await ensureGateway(openHome()));
      const models = all.filter(({ id }) => id.toLowerCase().includes(filter.toLowerCase()));
      printListing(models, {
        json,
        columns: [
          { title: "model", value: ({ id }) => id },
          { title: "window", value: ({ contextWindow }) => contextWindow?.toLocaleString("en"), align: "right" },
          { title: "output", value: ({ maxOutputTokens }) => maxOutputTokens?.toLocaleString("en"), align: "right" },
        ],
        empty:
          all.length > 0
            ? `None of the ${all.length} models has "${filter}" in its name.`
            : "No provider lists a model. `throughline doctor` says why, and any provider/model may still be named.",
      });
    });
}
