import { describe, expect, test } from "vitest";
import { KNOWN_REFUSALS } from "./refusals.ts";
import { useStage, withoutTable } from "./stage.ts";

const trueNames = new Map<string, string>();
const stage = useStage({
  onPayload(body, { provider }) {
    if ("model" in body) body.model = trueNames.get(provider) ?? body.model;
  },
});

describe.each(KNOWN_REFUSALS)("$name", (known) => {
  async function firstTurn({ agent, sent }) {
    agent.history.push(...(known.history ?? []));
    expect((await agent.run("Go.")).error).toBeUndefined();
    known.check?.(sent());
  }

  test("is spared its refusal by the tables", async () => {
    const scene = await stage(known);
    await firstTurn(scene);
    expect((await scene.agent.run("Again.")).error).toBeUndefined();
    expect(scene.sim.refusals).toEqual([]);
  });

  // The gateway is told neither the preset nor the model's name, which is put back on the way out.
  test("is repaired without them, and not refused again", async () => {
    withoutTable();
    const scene = await stage({ ...known, provider: {}, model: known.sim.type === "gemini" ? known.model : "mystery" });
    if (known.model) trueNames.set(scene.name, known.model);
    await firstTurn(scene);
    const { refusals } = scene.sim;
    const paid = [...refusals];
    expect(paid.length > 0 || /Mistral's word/.test(known.name)).toBe(true);
    expect((await scene.agent.run("Again.")).error).toBeUndefined();
    expect(refusals).toEqual(paid);
  });
});
