import { onTestFinished } from "vitest";
import { served, useWorld } from "../routing/world.ts";
import { createClaude, createCodex } from "../support/clients/index.ts";

/** It has no search and no eyes, and gives no verdicts. */
export const BARE = "bare/deepseek-v4-pro";
export const HELPER = "helper/gemini-3.8-flash";

/** A gateway before a bare model, and a helper that can be named for any job. */
export function useLending() {
  const world = useWorld();
  return Object.assign(world, {
    async lend(routes: object, more: any = {}) {
      const [bare, helper] = [await world.simulate("chat", { flavour: "deepseek" }), await world.simulate("gemini")];
      const providers = {
        bare: served(bare, { preset: "deepseek", apiKey: "key-a" }),
        helper: served(helper, { apiKey: "key-a" }),
        ...more.providers,
      };
      await world.configure({ ...more, providers, routes });
      return { bare, helper };
    },
    claude(options = {}) {
      const claude = createClaude({ baseUrl: world.gateway.url, model: BARE, ...options });
      onTestFinished(claude.close);
      return claude;
    },
    codex(options = {}) {
      const codex = createCodex({ baseUrl: `${world.gateway.url}/v1`, model: BARE, ...options });
      onTestFinished(codex.close);
      return codex;
    },
    /** The latest records, oldest first. */
    async turns(count: number) {
      await world.gateway.services.observer.flush();
      return (await world.json(`/api/turns?limit=${count}`)).turns.reverse();
    },
  });
}
