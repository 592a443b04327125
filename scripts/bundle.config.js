// Replaces the built command with a bundle of it: Node takes longer to find and load our 200 small modules than to do
// all else that starting takes. Dependencies stay where they are installed, and each late import stays late.
import { defineConfig } from "vite";

/** The command and the library share one bundle of the clouds' libraries. */
const bundledLibraries = {
  name: "bundled-libraries",
  enforce: "pre",
  resolveId(source) {
    const name = /\/libraries\/(\w+)\.ts$/.exec(source)?.[1];
    return name && { id: `#dist/providers/clouds/libraries/${name}.js`, external: true };
  },
};

export default defineConfig({
  logLevel: "warn",
  publicDir: false,
  plugins: [bundledLibraries],
  ssr: { external: true },
  build: {
    ssr: "src/cli/main.ts",
    target: "node20",
    // As deep as the modules that find the package's root from their own place.
    outDir: "dist/cli",
    emptyOutDir: false,
    rolldownOptions: {
      // Vite would turn each top-level `const` into a `var`, which V8 cannot fold into the code that reads it.
      output: { entryFileNames: "main.js", chunkFileNames: "[name].chunk.js", topLevelVar: false, minify: false },
    },
  },
});
