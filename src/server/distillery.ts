import { inputTokens } from "../conversation/events.ts";
import { failureOf } from "../conversation/failure.ts";
import type { ModelRequest } from "../conversation/request.ts";
import type { Place } from "../memory/lines.ts";
import type { Distillery, NotesModel } from "../memory/notes/distil.ts";
import { answerText, askModel } from "../model/ask.ts";
import type { AttemptRecord } from "../store/records/turn.ts";
import type { Services } from "./services.ts";

export type DistilleryParts = Pick<Services, "store" | "now" | "current" | "jobs">;

const CANCELLED = { kind: "cancelled", message: "The call was cancelled." } as const;
const NOT_ALLOWED = { kind: "forbidden", message: "The project's rules no longer allow the notes model." } as const;

/** Joins distilling, which knows no provider, to the model that `routes.notes` names. */
export function distilleryOf({ store, now, current, jobs }: DistilleryParts): Distillery {
  async function ask(place: Place, request: ModelRequest, signal: AbortSignal): ReturnType<NotesModel["ask"]> {
    let attempts: readonly AttemptRecord[] = [];
    const outcome = await jobs
      .run("notes", place, signal, async ({ plan, calls }) => {
        attempts = calls.record.fields.attempts;
        return { text: answerText(await askModel(plan, () => request, calls)) };
      })
      .catch((error) => {
        const failure = signal.aborted ? CANCELLED : failureOf(error);
        // If nothing was sent, as to a provider that needs a client's login, the stretch is not at fault.
        return { failure: attempts.length > 0 ? failure : { ...failure, kind: "unavailable" as const } };
      });
    const counts = attempts.flatMap(({ usage }) => (usage ? inputTokens(usage) + usage.output : []));
    const tokens = counts.reduce((sum, count) => sum + count, 0) || undefined;
    return { ...(outcome ?? { failure: NOT_ALLOWED }), tokens };
  }

  return {
    store,
    now,
    dailyTokens: () => current().config.memory.notes.dailyTokens,
    async modelFor(place) {
      const { router } = current();
      const plan = await jobs.plan("notes", place);
      if (plan === undefined) return undefined;
      const { first } = plan;
      return {
        name: plan.model,
        contextWindow: first?.contextWindow,
        cost: async ({ input, output }) =>
          first && router.cost(first, { uncached: input, cacheRead: 0, cacheWrite: 0, output }),
        ask: (request, signal) => ask(place, request, signal),
      };
    },
  };
}
