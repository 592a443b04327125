import { expect, onTestFinished, test, vi } from "vitest";
import type { Body } from "../../src/wire/body.ts";
import { runCommand } from "../support/agent-scripts.ts";
import { createClaude, createCodex } from "../support/clients/index.ts";
import { MODELS, useWorld } from "../support/world.ts";

const world = useWorld();
const STEPS = 12;

const partsOf = ({ members, history = [] }: Body) => [...members.values(), ...history];

test.each([
  ["Codex", "responses", () => createCodex({ baseUrl: `${world.gateway.url}/v1`, model: MODELS.responses })],
  ["Claude Code", "messages", () => createClaude({ baseUrl: world.gateway.url, model: MODELS.messages })],
] as const)("the cache finds nearly all of each request that %s repeats", async (name, upstream, create) => {
  const client = create();
  const parse = vi.spyOn(world.gateway.services.histories, "parse");
  onTestFinished(() => client.close().then(() => parse.mockRestore()));
  let steps = 0;
  world.sims[upstream].script = (view) =>
    ++steps % (STEPS / 2 + 1) === 0 ? "Done." : { text: "Next.", calls: [runCommand()(view)[0]!()] };
  expect(await client.run("Begin.")).toMatchObject({ code: 0 });
  expect(await client.resume("Go on.")).toMatchObject({ code: 0 });

  const [first, ...later] = parse.mock.results.map(({ value }) => value as Body);
  const seen = new Set(partsOf(first!));
  let [found, sent] = [0, 0];
  for (const part of later.flatMap(partsOf)) {
    sent += part.size;
    if (seen.has(part)) found += part.size;
    seen.add(part);
  }
  if (process.env.THROUGHLINE_TEST_FIGURES) console.log(`${name}: ${found} of ${sent} bytes, in ${later.length} turns`);
  expect(later.length).toBeGreaterThanOrEqual(STEPS);
  expect(found / sent).toBeGreaterThan(0.9);
});
