import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["**/node_modules/**"],
    globalSetup: ["test/support/build.ts", "test/support/shared-postgres.ts", "test/support/install-clients.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // The default of one second would make every poll depend on an idle machine.
    expect: { poll: { timeout: 30_000 } },
    maxWorkers: 2,
    // Loading the source afresh for each file would only cost time: it keeps no state of its own.
    isolate: false,
  },
});
