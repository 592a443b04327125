import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let a reverse proxy serve the gateway under a path.
  base: "./",
  logLevel: "warn",
  build: {
    outDir: "../dist/dashboard",
    emptyOutDir: true,
    // The content security policy allows no data: address.
    assetsInlineLimit: 0,
    modulePreload: false,
    license: { fileName: "licenses.md" },
  },
});
