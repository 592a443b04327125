import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["**/node_modules/**"],
    globalSetup: ["test/support/build.ts", "test/support/shared-postgres.ts", "test/support/install-clients.ts"],
    // No cloud's library may ask a metadata server for credentials.
    env: {
      AWS_EC2_METADATA_DISABLED: "true",
      METADATA_SERVER_DETECTION: "none",
      AZURE_TOKEN_CREDENTIALS: "EnvironmentCredential",
    },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // The default of one second would make every poll depend on an idle machine.
    expect: { poll: { timeout: 30_000 } },
    maxWorkers: 2,
    // Loading the source afresh for each file would only cost time: it keeps no state of its own.
    isolate: false,
  },
});
