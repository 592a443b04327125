import { onTestFinished } from "vitest";
import { MODELS, startProvider, TYPES, type Type } from "../responses/providers.ts";
import { codexDialects, createCodex } from "../support/clients/index.ts";

export type Dialect = keyof typeof codexDialects;
const DIALECTS = Object.keys(codexDialects) as Dialect[];

/**
 * Every dialect on every type of provider with `THROUGHLINE_TEST_FULL=1`. Otherwise each type once, with the dialects
 * dealt out in turn: suites with different offsets then cover different pairs.
 */
export function pairs(offset: number): [Dialect, Type][] {
  const all = process.env.THROUGHLINE_TEST_FULL === "1";
  return TYPES.flatMap((type, at) =>
    DIALECTS.filter((_, index) => all || index === (at + offset) % DIALECTS.length).map((dialect): [Dialect, Type] => [
      dialect,
      type,
    ]),
  );
}

/** A simulator, and a config in which the name that selects the dialect leads to it. */
export async function stage(dialect: Dialect, type: Type, script) {
  const { sim, provider } = await startProvider(type, { script });
  onTestFinished(() => sim.close());
  const model = codexDialects[dialect];
  const isOpenAi = type === "openai" || type === "chatgpt";
  const config = {
    providers: { [type]: provider },
    aliases: { [model]: isOpenAi ? `${type}/${model}` : MODELS[type] },
  };
  return { sim, config, model };
}

export function codexOn(gateway, options) {
  onTestFinished(() => gateway.close());
  const codex = createCodex({ baseUrl: `${gateway.url}/v1`, ...options });
  onTestFinished(() => codex.close());
  return codex;
}
