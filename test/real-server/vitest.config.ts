import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/real-server/*.real.ts"],
    globalSetup: ["test/support/build.ts", "test/support/install-clients.ts"],
    testTimeout: 1_800_000,
    hookTimeout: 900_000,
    maxWorkers: 1,
  },
});
