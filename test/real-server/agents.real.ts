// The real Codex CLI and Claude Code, through the gateway, on llama.cpp. The model is tiny and a CPU reads slowly, so the
// clients' instructions and tools are trimmed, and the model is made to call the shell. The last test trims nothing.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createClaude, createCodex } from "../support/clients/index.ts";
import { startGateway } from "../support/gateway.ts";
import { startLlama } from "./llama.ts";

const WINDOW = 2816;
const MODEL = "local/smol";
const INSTRUCTIONS = "You are a helpful assistant.";
const TASK = "Run the command.";
const COMMAND = "cat sea.txt";
const OUTPUT = "lighthouse";
const SHELLS = { exec_command: "cmd", Bash: "command" };
/** `<jupyter_code>`, which opens a call in template.jinja. */
const CALL_TOKEN = 13;
const END_TOKEN = 2;
const slow = { timeoutMs: 1_500_000 };

let llama: Awaited<ReturnType<typeof startLlama>>;
beforeAll(async () => {
  llama = await startLlama(WINDOW);
});
afterAll(() => llama?.close());

/** The server's grammar then leaves the model no choice, and no way to run anything else. */
function forceOneCall(payload, isDue: boolean) {
  const shell = payload.tools?.find((tool) => tool.function.name in SHELLS)?.function.name;
  const parameters = {
    type: "object",
    properties: { [SHELLS[shell]]: { enum: [COMMAND] } },
    required: [SHELLS[shell]],
  };
  payload.tools = shell && [
    { type: "function", function: { name: shell, description: "Runs a command.", parameters } },
  ];
  Object.assign(payload, { temperature: 0, max_tokens: 100, parallel_tool_calls: false });
  if (isDue)
    payload.logit_bias = [
      [CALL_TOKEN, 100],
      [END_TOKEN, 200],
    ];
  // Left alone, it would ramble up to the limit, which Codex takes for a failure.
  else payload.grammar = 'root ::= [A-Z] [a-z ]{3,20} "."';
  payload.tool_choice = shell && (isDue ? "required" : "none");
}

async function start(edit: (payload, isFirst: boolean) => void) {
  const sent: any[] = [];
  const onPayload = (payload) => {
    edit(payload, sent.length === 0);
    sent.push(payload);
  };
  const gateway = await startGateway(
    { providers: { local: { preset: "llamacpp", baseUrl: llama.baseUrl } }, routes: { default: MODEL } },
    { onPayload },
  );
  onTestFinished(() => gateway.close());
  const turns = async () => {
    await gateway.services.observer.flush();
    return (await (await gateway.api("/api/turns")).json()).turns.reverse();
  };
  return { gateway, sent, turns };
}

/** About `tokens` tokens, for this model. */
const filler = (word: string, tokens: number) => `${word} `.repeat(tokens);

test("the gateway learns the window from the server", async () => {
  const { gateway } = await start(() => {});
  const { data } = await (await gateway.request("/v1/models")).json();
  expect(data).toMatchObject([{ id: MODEL, context_window: WINDOW, input_modalities: ["text"] }]);
});

const trimmed = {
  "Codex CLI"(url: string) {
    const codex = createCodex({ baseUrl: `${url}/v1`, model: MODEL });
    const file = join(codex.home, "instructions.md");
    writeFileSync(file, INSTRUCTIONS);
    const config = {
      // So that the server, and not Codex, finds that the window is full.
      model_context_window: 200_000,
      model_instructions_file: file,
      include_permissions_instructions: false,
      skills: { include_instructions: false },
    };
    return { client: codex, options: { ...slow, config } };
  },
  "Claude Code": (url: string) => ({
    client: createClaude({ baseUrl: url, model: MODEL }),
    options: { ...slow, args: ["--system-prompt", INSTRUCTIONS, "--tools=Bash"] },
  }),
};

test.each(Object.keys(trimmed))("%s runs a tool, overflows the window, compacts and goes on", async (name) => {
  const { gateway, sent, turns } = await start(forceOneCall);
  const { client, options } = trimmed[name](gateway.url);
  onTestFinished(client.close);

  writeFileSync(join(client.work, "sea.txt"), `${OUTPUT} ${filler("sea", 700)}`);
  const first = await client.run(TASK, options);
  expect(first.code, first.output).toBe(0);
  expect(first.stdout.trim()).not.toBe("");
  expect(sent.map(({ stream }) => stream)).toEqual([true, true]);
  expect(sent[1].messages.find(({ role }) => role === "tool").content).toContain(OUTPUT);
  expect((await turns())[1].attempts[0].usage.cacheRead).toBeGreaterThan(100);

  const second = await client.resume(`${filler("sky", 1900)}Say hello.`, options);
  // Codex ends the run that overflowed, and compacts as the next begins.
  const last = name === "Codex CLI" ? await client.resume("Go on.", options) : second;
  expect(last.code, last.output).toBe(0);
  const story = (await turns()).map(({ purpose, outcome, failure }) => `${purpose} ${failure ?? outcome}`);
  expect(story).toContain("turn context_overflow");
  expect(story.slice(-2)).toEqual(["compaction completed", "turn completed"]);
});

test.each([
  ["Codex CLI", (url) => createCodex({ baseUrl: `${url}/v1`, model: "gpt-5.5" })],
  ["Codex CLI's newest dialect", (url) => createCodex({ baseUrl: `${url}/v1`, model: "gpt-6.3-astra" })],
  ["Claude Code", (url) => createClaude({ baseUrl: url, model: MODEL })],
])("the server makes a prompt and a grammar of all that %s sends, and finds only its size wrong", async (_, create) => {
  const { gateway, sent, turns } = await start(() => {});
  const client = create(gateway.url);
  onTestFinished(client.close);
  await client.run("Hello.", slow);
  expect(sent[0].tools.length).toBeGreaterThan(3);
  expect((await turns())[0]).toMatchObject({ failure: "context_overflow", attempts: [{ status: 400 }] });
});
