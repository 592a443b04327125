import type { LessonView } from "../../src/server/api/lessons.ts";
import { call, useResource } from "../api.ts";
import { ConfirmButton } from "../components/dialog.tsx";
import { Card } from "../components/frame.tsx";
import { TenantFilter } from "../components/names.tsx";
import { Loaded, When } from "../components/notices.tsx";
import { type Column, Table } from "../components/table.tsx";
import { day } from "../format.ts";
import { queryString, useRoute } from "../route.ts";
import { t } from "../text/index.ts";

export function Lessons() {
  const { tenant } = useRoute().query;
  const list = useResource<{ lessons: LessonView[] }>(`lessons${queryString({ tenant })}`, 5_000);
  const forget = ({ id, repair }: LessonView) => (
    <ConfirmButton
      label={t.memory.forget}
      title={t.lessons.forgetTitle(repair)}
      warning={t.lessons.forgetWarning}
      onConfirm={() => call("DELETE", `lessons${queryString({ id, tenant })}`).then(list.reload)}
    />
  );
  const columns: Column<LessonView>[] = [
    { title: t.turns.target, cell: ({ provider, model }) => <span class="name">{`${provider}/${model}`}</span> },
    { title: t.lessons.repair, cell: ({ repair }) => repair },
    { title: t.lessons.learnt, class: "figure", cell: ({ learnedAt }) => <When at={learnedAt} /> },
    { title: t.lessons.expires, class: "figure", cell: ({ expiresAt }) => day(expiresAt) },
    { title: "", class: "figure", cell: forget },
  ];
  return (
    <Card title={t.lessons.title} actions={<TenantFilter />}>
      <Loaded resource={list}>
        {({ lessons }) =>
          lessons.length > 0 ? (
            <Table rows={lessons} columns={columns} keyOf={({ id }) => id} />
          ) : (
            <p class="padded muted">{t.lessons.none}</p>
          )
        }
      </Loaded>
      <p class="footnote">{t.lessons.about}</p>
    </Card>
  );
}
