import { asksForSummary, type Call, defaultScript, type Script, type View } from "../../src/simulator/index.ts";

/** What the steps leave behind, for a test to look for. */
export const traces = {
  commandOutput: "command-ran-4217",
  file: "note.txt",
  fileText: "written by the agent",
  subAgentTask: "Count the lighthouses on the northern coast.",
  subAgentAnswer: "There are eleven lighthouses.",
  finished: "The task is finished.",
};

/** The calls that do one job in whichever client is asking, one call a turn. */
export type Step = (view: View) => (() => Call)[];

/** A tool under its own name, or as the gateway flattens it: `namespace__name`. */
const offered = (view: View, name: string) =>
  view.tools.find((tool) => tool.name === name || tool.name.endsWith(`__${name}`));

/** A string is a custom tool's input, which a flattened tool takes as its `input` argument. */
export function callTo(view: View, name: string, args: unknown): Call {
  const tool = offered(view, name);
  if (!tool) throw new Error(`"${name}" is not among the tools offered: ${view.tools.map((tool) => tool.name)}`);
  const flattened = typeof args === "string" && tool.kind !== "custom";
  return { name: tool.name, namespace: tool.namespace, args: flattened ? { input: args } : args };
}

/** Codex's lite dialect reaches its other tools through JavaScript. */
const throughExec = (view: View, name: string, args: unknown) =>
  callTo(view, "exec", `text(await tools.${name}(${JSON.stringify(args)}));`);

export const runCommand =
  (command = `echo ${traces.commandOutput}`): Step =>
  (view) => [
    () => {
      if (offered(view, "exec_command")) return callTo(view, "exec_command", { cmd: command, login: false });
      if (offered(view, "exec")) return throughExec(view, "exec_command", { cmd: command, login: false });
      return callTo(view, offered(view, "Bash") ? "Bash" : "bash", { command });
    },
  ];

export const editFile =
  (path = traces.file, line = traces.fileText): Step =>
  (view) => [
    () => {
      const patch = `*** Begin Patch\n*** Add File: ${path}\n+${line}\n*** End Patch\n`;
      const content = `${line}\n`;
      if (offered(view, "apply_patch")) return callTo(view, "apply_patch", patch);
      if (offered(view, "exec")) return throughExec(view, "apply_patch", patch);
      // Codex takes this command for itself, so no shell has to understand it.
      if (offered(view, "exec_command"))
        return callTo(view, "exec_command", { cmd: `apply_patch <<'EOF'\n${patch}EOF` });
      if (offered(view, "Write")) return callTo(view, "Write", { file_path: path, content });
      return callTo(view, "write", { [offered(view, "task") ? "filePath" : "path"]: path, content });
    },
  ];

/** Starts a sub-agent and waits for its answer. pi has none. */
export const spawnSubAgent = (): Step => (view) => {
  const message = traces.subAgentTask;
  const brief = { description: "Survey", prompt: message };
  if (offered(view, "Agent")) return [() => callTo(view, "Agent", { ...brief, run_in_background: false })];
  if (offered(view, "task")) return [() => callTo(view, "task", { ...brief, subagent_type: "general" })];
  if (offered(view, "exec")) {
    return [
      () => callTo(view, "spawn_agent", { task_name: "survey", message }),
      () => callTo(view, "wait_agent", { timeout_ms: 10_000 }),
    ];
  }
  const agentId = () => /"agent_id":"([^"]+)"/.exec(resultsIn(view.history).at(-1)?.text ?? "")?.[1];
  return [
    ...(offered(view, "tool_search") ? [() => callTo(view, "tool_search", { query: "spawn wait agent" })] : []),
    () => callTo(view, "spawn_agent", { message }),
    () => callTo(view, "wait_agent", { targets: [agentId()], timeout_ms: 30_000 }),
  ];
};

const resultsIn = (history: View["history"]) => history.flatMap((entry) => entry.results);
const progressNote = /Calls made so far: (\d+)/;

/** Counts the answered calls, those that a compaction folded into our own summary included. */
function progress({ history }: View): number {
  // The gateway asks for a summary with the history as one text, in which each result has this heading.
  const heading = "[tool result]";
  const transcript = history.map((entry) => entry.text + heading.repeat(entry.results.length)).join("\n");
  const pieces = transcript.split(progressNote);
  return Number(pieces.at(-2) ?? 0) + pieces.at(-1)!.split(heading).length - 1;
}

/** The traces that have come back from the client, and those that a summary of ours has kept. */
function evidence({ history }: View): string[] {
  const heard = history.flatMap((entry) => [entry.text, ...entry.results.map((result) => result.text)]).join("\n");
  return [traces.commandOutput, traces.subAgentAnswer].filter((trace) => heard.includes(trace));
}

/**
 * Takes a real client through the steps, then answers with `traces.finished` and the traces that came back.
 * It reads its place from the history alone, so one script serves retries, restarts and several simulators at once.
 */
export function agentScript(...steps: Step[]): Script {
  return (view) => {
    const done = progress(view);
    if (asksForSummary(view))
      return ["Summary of the conversation so far.", `Calls made so far: ${done}`, ...evidence(view)].join("\n");
    if (view.tools.length === 0) return defaultScript(view);
    const isSubAgent = view.history.some((entry) => entry.role === "user" && entry.text.includes(traces.subAgentTask));
    if (isSubAgent) return traces.subAgentAnswer;
    const next = steps.flatMap((step) => step(view))[done];
    return next ? { calls: [next()] } : [traces.finished, ...evidence(view)].join("\n");
  };
}

export const toolLoop = agentScript(runCommand(), editFile());
export const subAgentRun = agentScript(spawnSubAgent());
export const wholeTask = agentScript(runCommand(), editFile(), spawnSubAgent());
