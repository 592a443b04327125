import { Hono } from "hono";
import { z } from "zod";
import type { Config } from "../../config/schema.ts";
import { FailureError } from "../../conversation/failure.ts";
import { reportCapture } from "../../observe/capture/report.ts";
import { drain } from "../../store/pacing.ts";
import { captureLimits } from "../../store/records/capture.ts";
import type { TurnRecord } from "../../store/records/turn.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readJson } from "./input.ts";
import { type Records, requireTurn } from "./turns.ts";

type Parts = Records & Pick<Services, "config">;

export type CaptureStatus = Config["capture"] & { readonly turns: number; readonly bytes: number };

const switchBody = z.strictObject({ enabled: z.boolean() });

/** A turn's requests and replies, for its tenant or the admin. */
export function turnCaptureApi(parts: Parts): Hono<ApiEnv> {
  const { store, config, now } = parts;
  return new Hono<ApiEnv>().get("/turns/:id/capture", async (c) => {
    const turn = await requireTurn(parts, c.var.tenant, c.req.param("id"));
    const { id, tenant, thread = "" } = turn;
    const since = captureLimits(config.current().capture, now()).before;
    const stored = await store.readCapture({ tenant, thread, turn: id, since });
    if (stored !== undefined) return c.json(reportCapture(turn, stored));
    throw new FailureError({ kind: "not_found", message: `Turn ${id} has no capture. ${await whyNone(parts, turn)}` });
  });
}

async function whyNone({ store, config }: Parts, { tenant, thread, protocol, outcome }: TurnRecord): Promise<string> {
  if (protocol === undefined) return "Only the turns of clients are captured.";
  if (outcome === "running") return "It is still running.";
  if (thread === undefined) return "It was refused before it joined a thread.";
  const bar = await store.captureBar({ tenant, thread });
  if (bar === "no_store") return "Its thread is marked no-store.";
  if (bar === "forgotten") return "Something of its thread has been forgotten, which ends that thread's capture.";
  if (!config.current().capture.enabled) return "Capture is off: `throughline capture on` keeps the turns that follow.";
  return "Capture was off at the time, or it has expired.";
}

/** The switch, and what is held over all tenants. */
export function captureApi({ store, config, observer }: Parts): Hono<ApiEnv> {
  async function status(): Promise<CaptureStatus> {
    await observer.flush();
    return { ...config.current().capture, ...(await store.captureStats()) };
  }
  return new Hono<ApiEnv>()
    .get("/capture", async (c) => c.json(await config.reload().then(status)))
    .put("/capture", async (c) => {
      const { enabled } = await readJson(c, switchBody);
      await config.edit(() => [{ path: ["capture", "enabled"], value: enabled }]);
      return c.json(await status());
    })
    .delete("/capture", async (c) => {
      await observer.flush();
      await drain(() => store.pruneCaptures({ before: Number.MAX_SAFE_INTEGER, maxBytes: 0 }));
      return c.json(await status());
    });
}
