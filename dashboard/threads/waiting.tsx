import type { ThreadView } from "../../src/inbox/thread-views.ts";
import { useResource } from "../api.ts";
import { Card } from "../components/frame.tsx";
import { upcoming } from "../format.ts";
import { linkTo } from "../route.ts";
import { t } from "../text/index.ts";
import type { ThreadList } from "./page.tsx";

export function describeWait({ until, reason, target }: NonNullable<ThreadView["waiting"]>): string {
  return t.threads.waitingFor(upcoming(until), target, t.failures[reason]);
}

/** Absent while no thread waits. */
export function WaitingThreads() {
  const running = useResource<ThreadList>("threads?running=true", 5_000).data?.threads ?? [];
  if (!running.some(({ waiting }) => waiting)) return null;
  return (
    <Card title={t.threads.waitingTitle}>
      <ul class="list">
        {running.map(
          ({ id, tenant, prompt, waiting }) =>
            waiting && (
              <li key={`${tenant} ${id}`}>
                <a class="name clamped" href={linkTo("threads", { id, tenant })}>
                  {prompt || id}
                </a>
                <small class="verdict strip">{describeWait(waiting)}</small>
              </li>
            ),
        )}
      </ul>
    </Card>
  );
}
