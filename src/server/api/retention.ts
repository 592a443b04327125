import { Hono } from "hono";
import { retentionChanges } from "../../config/edits.ts";
import { retentionSchema } from "../../config/schema.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson } from "./input.ts";

const PATH = "/native-reasoning-retention";

export function retentionApi({ config }: Pick<Services, "config">): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .get(PATH, async (c) => {
      await config.reload();
      return c.json(config.current().nativeReasoningRetention);
    })
    .put(PATH, async (c) => {
      const patch = await readJson(c, retentionSchema.nullable());
      const saved = await config.edit((written) => retentionChanges(written, patch));
      return c.json(saved.nativeReasoningRetention);
    });
}
