import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { served } from "../routing/world.ts";
import { hasTmux, openTerminal } from "../support/clients/terminal.ts";
import { CLI } from "../support/gateway.ts";
import { createUser, write } from "./user.ts";

test.skipIf(!hasTmux)(
  "the interactive Claude Code shows each move, keeps it from the model, and is resumed as printed (needs tmux)",
  async () => {
    const [a, b] = await Promise.all([startSimulator({ type: "anthropic" }), startSimulator({ type: "chat" })]);
    onTestFinished(async () => void (await Promise.all([a.close(), b.close()])));
    const user = createUser({
      config: {
        providers: { a: served(a, { apiKey: "key-a" }), b: served(b) },
        combos: { smart: { targets: ["a/claude-opus-5-6", "b/small"], return: true } },
      },
    });
    user.install(
      "throughline",
      `process.argv[1] = ${JSON.stringify(CLI)}; import(require("url").pathToFileURL(process.argv[1]));`,
    );
    const settled = { hasCompletedOnboarding: true, projects: { [user.work]: { hasTrustDialogAccepted: true } } };
    write(join(dirname(user.claudeFile), ".claude.json"), JSON.stringify(settled));
    write(user.claudeFile, JSON.stringify({ permissions: { defaultMode: "default" } }));
    const terminal = openTerminal({ home: user.folder, work: user.work }, user.env);
    onTestFinished(terminal.close);

    a.exhaust("key-a");
    b.script = () => "<From b.>";
    terminal.start("/bin/sh");
    await terminal.enter("throughline run claude --model smart One.");
    await terminal.shows(/<From b\.>.*Throughline: At \d\d:\d\d the conversation went to b\/small/s);

    a.restore("key-a");
    a.script = () => "<From a.>";
    await user.throughline(["accounts", "reset"]);
    await terminal.enter("<Two.>");
    await terminal.shows(/<From a\.>.*went back to a\/claude-opus-5-6/s);
    await terminal.enter("/exit");
    await terminal.shows("To resume through the gateway");

    a.script = (view) => `<Resumed: ${JSON.stringify(view.history).includes("<From b.>")}.>`;
    const [, command] = /through the gateway: (.*)/.exec(terminal.screen())!;
    await terminal.enter(`${command} Three.`);
    await terminal.shows("<Resumed: true.>");
    expect(JSON.stringify([...a.requests, ...b.requests].map(({ body }) => body))).not.toContain("conversation went");
  },
  180_000,
);
