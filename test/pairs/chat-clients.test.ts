import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { toolLoop, traces, wholeTask } from "../support/agent-scripts.ts";
import { createOpencode, createPi } from "../support/clients/index.ts";
import { connect, type Upstream, upstreams, useGateway } from "./pairs.ts";

const gateway = useGateway();

async function finishTask(create, upstream: Upstream, script) {
  const { sim, agent } = await connect("chat", { ...upstream, script });
  const client = create({ baseUrl: `${gateway().url}/v1`, model: agent.model });
  onTestFinished(() => client.close());
  const { code, output } = await client.run("Do the task.");
  expect(output).toContain(`${traces.finished}\n${traces.commandOutput}`);
  expect(code).toBe(0);
  expect(readFileSync(join(client.work, traces.file), "utf8")).toContain(traces.fileText);
  return { sim, output };
}

test.each(upstreams)(
  "pi, which names no thread, finishes a loop on $protocol with its reasoning intact",
  async (upstream) => {
    const { sim } = await finishTask(createPi, upstream, toolLoop);
    expect(sim.requests.at(-1)!.view!.history.flatMap((entry) => entry.state)).toHaveLength(2);
  },
);

// It is slow to start, so it meets only the provider that is strictest about its history.
test("opencode finishes a loop and a sub-agent run on Claude", async () => {
  const { output } = await finishTask(createOpencode, upstreams[1], wholeTask);
  expect(output).toContain(traces.subAgentAnswer);
});
