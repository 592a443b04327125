// Replaces the built command with a bundle of it: Node takes longer to find and load our 200 small modules than to do
// all else that starting takes. Dependencies stay where they are installed, and each late import stays late.
import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  publicDir: false,
  ssr: { external: true },
  build: {
    ssr: "src/cli/main.ts",
    target: "node20",
    // As deep as the modules that find the package's root from their own place.
    outDir: "dist/cli",
    emptyOutDir: false,
    rolldownOptions: {
      // Vite would turn each top-level `const` into a `var`, which V8 cannot fold into the code that reads it.
      output: { entryFileNames: "main.js", chunkFileNames: "[name].chunk.js", topLevelVar: false },
    },
  },
});
