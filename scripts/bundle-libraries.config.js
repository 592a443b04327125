// Bundles the parts of the clouds' libraries that we call. Installed whole, they would double the size of the package
// for every user; bundled, they take under 3 MB. Their licences go beside them.
import { defineConfig } from "vite";

const FOLDER = "providers/clouds/libraries";

export default defineConfig({
  logLevel: "warn",
  publicDir: false,
  ssr: { noExternal: true },
  build: {
    ssr: true,
    target: "node20",
    outDir: `dist/${FOLDER}`,
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      input: ["aws", "azure", "google"].map((name) => `src/${FOLDER}/${name}.ts`),
      output: { entryFileNames: "[name].js", chunkFileNames: "[name].chunk.js" },
    },
  },
});
