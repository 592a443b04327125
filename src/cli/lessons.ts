import type { LessonView } from "../server/api/lessons.ts";
import { print, printListing } from "./output.ts";
import { queryOf, readApi, withTenantApi } from "./routing/with-api.ts";

interface Options {
  readonly tenant?: string;
  readonly json?: boolean;
}

const nameOf = ({ provider, model }: LessonView) => `${provider}/${model}`;
const readLessons = async (tenant?: string) =>
  (await readApi<{ lessons: LessonView[] }>("/lessons", { tenant })).lessons;

export async function listLessons({ tenant, json }: Options): Promise<void> {
  printListing(await readLessons(tenant), {
    json,
    empty: "No lessons. One is learnt when a provider refuses a request, and takes it after a repair.",
    columns: [
      { title: "id", value: ({ id }) => id },
      { title: "model", value: nameOf },
      { title: "repair", value: ({ repair }) => repair },
      { title: "until", value: ({ expiresAt }) => new Date(expiresAt).toISOString().slice(0, 10) },
    ],
  });
}

export async function forgetLessons(which: string | undefined, { tenant }: Options): Promise<void> {
  const filter = which === undefined ? {} : filterFor(which.trim(), await readLessons(tenant));
  const query = queryOf({ ...filter, tenant });
  const { forgotten } = await withTenantApi((api) => api<{ forgotten: number }>("DELETE", `/lessons${query}`));
  print(`Forgot ${forgotten} ${forgotten === 1 ? "lesson" : "lessons"}.`);
}

function filterFor(which: string, lessons: readonly LessonView[]): Record<string, string> {
  if (lessons.some(({ provider }) => provider === which)) return { provider: which };
  const named = lessons.find((lesson) => nameOf(lesson) === which);
  if (named !== undefined) return { provider: named.provider, model: named.model };
  const [only, ...others] = lessons.filter(({ id }) => which !== "" && id.startsWith(which.toLowerCase()));
  if (only === undefined) throw new Error(`No lesson matches "${which}". \`throughline lessons\` lists them.`);
  if (others.length > 0) throw new Error(`Several lessons have an id that starts with "${which}". Give more of it.`);
  return { id: only.id };
}
