import { once } from "node:events";
import { createServer } from "node:http";
import type { TestProject } from "vitest/node";
import { postgresBin, startPostgres } from "./postgres.ts";

/** One server for the whole run: making a cluster costs more than most files' tests. */
export default async function sharePostgres(project: TestProject) {
  if (!postgresBin) {
    const lack = "PostgreSQL's `postgres` and `initdb` are not on PATH or in /usr/lib/postgresql";
    if (process.env.THROUGHLINE_TEST_NO_SKIP === "1") throw new Error(`${lack}, and THROUGHLINE_TEST_NO_SKIP is set.`);
    console.warn(`Skipping the tests on PostgreSQL: ${lack}.`);
    return;
  }
  // It starts when a file first asks for a database, so that other runs do not wait for it.
  let server: ReturnType<typeof startPostgres> | undefined;
  const desk = createServer(async (_request, response) => {
    try {
      server ??= startPostgres();
      response.end(await (await server).createDatabase());
    } catch (error) {
      response.writeHead(500).end(String(error));
    }
  });
  await once(desk.listen(0, "127.0.0.1"), "listening");
  project.provide("postgresDesk", `http://127.0.0.1:${(desk.address() as { port: number }).port}`);
  return async () => {
    desk.close();
    await (await server)?.close();
  };
}

declare module "vitest" {
  interface ProvidedContext {
    /** Answers each request with the URL of a new database. */
    postgresDesk: string;
  }
}
