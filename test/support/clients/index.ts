export { createOpencode, createPi } from "./chat-clients.ts";
export { createClaude } from "./claude.ts";
export { codexDialects, createCodex } from "./codex.ts";
export { clientsFolder, createSandbox, type Outcome, type Running } from "./process.ts";
