import { Hono } from "hono";
import { z } from "zod";
import { describeMend, type Mend, parseMend } from "../../protocols/mends/mend.ts";
import { LESSON_MS } from "../../store/records/lessons.ts";
import type { Services } from "../services.ts";
import type { ApiEnv } from "./env.ts";
import { readQuery, tenantOf } from "./input.ts";

export interface LessonView {
  readonly id: string;
  readonly provider: string;
  readonly model: string;
  /** In plain words. */
  readonly repair: string;
  /** Absent for one that a later release has learnt. */
  readonly mend?: Mend;
  readonly learnedAt: number;
  /** A thread that begins after this tries without it. */
  readonly expiresAt: number;
}

const text = z
  .string()
  .regex(/^[^\0]+$/, "must not be empty")
  .optional();
// Strict, since a misspelt filter would forget every lesson.
const querySchema = z.strictObject({ id: text, provider: text, model: text, tenant: z.string().optional() });

export function lessonsApi({ store, now }: Pick<Services, "store" | "now">): Hono<ApiEnv> {
  return new Hono<ApiEnv>()
    .get("/lessons", async (c) => {
      const stored = await store.listLessons({ ...readQuery(c, querySchema), tenant: tenantOf(c) });
      const lessons = stored.map(({ id, provider, model, learnedAt, mend: key }): LessonView => {
        const mend = parseMend(key);
        const repair = mend === undefined ? key : describeMend(mend);
        return { id, provider, model, repair, mend, learnedAt, expiresAt: learnedAt + LESSON_MS };
      });
      return c.json({ lessons: lessons.filter(({ expiresAt }) => expiresAt > now()) });
    })
    .delete("/lessons", async (c) =>
      c.json({ forgotten: await store.forgetLessons({ ...readQuery(c, querySchema), tenant: tenantOf(c) }) }),
    );
}
