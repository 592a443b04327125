// Replaces the built command with a bundle of it: Node takes longer to find and load our 200 small modules than to do
// all else that starting takes. Dependencies stay where they are installed, and each late import stays late.
import { defineConfig, Visitor } from "vite";

/** The command and the library share one bundle of the clouds' libraries. */
const bundledLibraries = {
  name: "bundled-libraries",
  enforce: "pre",
  resolveId(source) {
    const name = /\/libraries\/(\w+)\.ts$/.exec(source)?.[1];
    return name && { id: `#dist/providers/clouds/libraries/${name}.js`, external: true };
  },
};

/**
 * In Node 20, each `{ ...object, more }` makes a shape of its own. That takes twenty times as long as the copy, and misses
 * the caches of all code that reads the result. Spreading nothing first means the same, and avoids it. Over all routes of
 * the benchmark, that saves 6% of a turn's CPU.
 */
const sharedShapes = {
  name: "shared-shapes",
  renderChunk(code) {
    const starts = [0];
    new Visitor({
      ObjectExpression({ properties: [first, second] }) {
        if (first?.type === "SpreadElement" && second !== undefined) starts.push(first.start);
      },
    }).visit(this.parse(code));
    return starts
      .sort((a, b) => a - b)
      .map((start, at) => code.slice(start, starts[at + 1]))
      .join("...null, ");
  },
};

export default defineConfig({
  logLevel: "warn",
  publicDir: false,
  plugins: [bundledLibraries, sharedShapes],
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
