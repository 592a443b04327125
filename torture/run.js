import { fileURLToPath } from "node:url";
import { runnerImport } from "vite";

// Exiting, unlike dying of the signal, lets the gateways and the database be stopped.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

// Node 20 cannot run TypeScript by itself.
await runnerImport(fileURLToPath(new URL("main.ts", import.meta.url)));
