import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { closing } from "../server/rig.ts";
import { startGateway } from "../support/gateway.ts";
import { postgresBin, startPostgres } from "../support/postgres.ts";
import { startEmbedder } from "./embedder.ts";
import { memoryOf, notesModel } from "./samples.ts";

test.skipIf(!postgresBin).each(["notes", "embeddings"])(
  "%s that come while the database restarts are stored, and not paid for again",
  { timeout: 120_000 },
  async (job) => {
    const postgres = closing(await startPostgres());
    const [embedder, sim] = [closing(await startEmbedder()), closing(await startSimulator({ type: "openai" }))];
    const gateway = closing(
      await startGateway({
        providers: {
          notes: { type: "openai", baseUrl: sim.baseUrl, apiKey: "key-a" },
          embeddings: { type: "chat", baseUrl: embedder.baseUrl },
        },
        routes: { [job]: `${job}/small` },
        memory: { enabled: true },
        store: { url: await postgres.createDatabase() },
      }),
    );
    let [calls, restarted] = [0, Promise.resolve()];
    embedder.intercept = async () => {
      if (++calls > 1) return;
      await postgres.stop();
      restarted = sleep(500).then(postgres.start);
    };
    sim.script = async (view) => {
      await embedder.intercept!([]);
      return notesModel(view);
    };
    await memoryOf(gateway.services.store, "default").say(["Decided database: Postgres."], {
      thread: "t",
      at: Date.now(),
    });

    await gateway.services.embedding.catchUp();
    if (job === "notes") await gateway.api("/api/memory/distil", { body: { thread: "t" } });
    await restarted;
    const get = async (path: string): Promise<any> => (await gateway.api(`/api/memory/${path}`)).json();
    await expect.poll(async () => (await get("stats")).unindexed, { timeout: 60_000 }).toBe(0);
    expect([calls, (await get("notes")).notes.length]).toEqual([1, job === "notes" ? 1 : 0]);
  },
);
