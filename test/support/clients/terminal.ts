import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { claudeEnv } from "./claude.ts";
import { clientsFolder, createSandbox, type Sandbox } from "./process.ts";

export const hasTmux = spawnSync("tmux", ["-V"]).status === 0;
const PATIENTLY = { timeout: 50_000, interval: 200 };

/** A real client's interactive mode, on a tmux server of its own. */
export function openTerminal({ home, work }: Pick<Sandbox, "home" | "work">, env: Record<string, string>) {
  // Each start gets a new server, since the last may still be on its way out.
  let starts = 0;
  const tmux = (...args: string[]) =>
    spawnSync("tmux", ["-u", "-f", "/dev/null", "-S", join(home, `tmux${starts}`), ...args], {
      env: { PATH: process.env.PATH, HOME: home, ...env },
      encoding: "utf8",
    }).stdout;
  const screen = () => tmux("capture-pane", "-p", "-J");
  const shows = (text: string | RegExp) => expect.poll(screen, PATIENTLY).toMatch(text);
  return {
    screen,
    shows,
    start(command: string, ...args: string[]) {
      const path = resolve(clientsFolder, "node_modules", ".bin", command);
      starts++;
      tmux("new-session", "-d", "-x", "120", "-y", "60", "-c", work, path, ...args);
    },
    press: (key: string) => void tmux("send-keys", key),
    /** Enter waits for the echo: keys that arrive together are taken for a paste. */
    async enter(text: string) {
      tmux("send-keys", "-l", text);
      await shows(text);
      tmux("send-keys", "Enter");
    },
    /** Claude Code takes an answer in a dialog's first moments for a stray key, goes back to "No" and asks again. */
    async sayYes(question: string) {
      await shows(question);
      while (screen().includes(question)) {
        tmux("send-keys", "Down");
        await shows("❯ Yes");
        tmux("send-keys", "Enter");
        await expect.poll(screen, PATIENTLY).not.toMatch("❯ Yes");
      }
    },
    exited: () => expect.poll(() => tmux("list-sessions"), PATIENTLY).toBe(""),
    close: () => void tmux("kill-server"),
  };
}

/** The interactive Claude Code on its default settings, and so in auto mode, until the test ends. */
export function openClaude(baseUrl: string, ...flags: string[]) {
  const sandbox = createSandbox();
  const env = claudeEnv(sandbox.home, baseUrl);
  const settled = { hasCompletedOnboarding: true, projects: { [sandbox.work]: { hasTrustDialogAccepted: true } } };
  mkdirSync(env.CLAUDE_CONFIG_DIR);
  writeFileSync(join(env.CLAUDE_CONFIG_DIR, ".claude.json"), JSON.stringify(settled));
  // It would ask before it used an API key.
  const terminal = openTerminal(sandbox, { ...env, ANTHROPIC_AUTH_TOKEN: "test-key" });
  onTestFinished(async () => {
    terminal.close();
    await sandbox.close();
  });
  return { ...terminal, work: sandbox.work, start: (...args: string[]) => terminal.start("claude", ...args, ...flags) };
}
