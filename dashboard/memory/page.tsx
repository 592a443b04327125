import type { ProjectMemoryStats } from "../../src/store/records/memory.ts";
import { call, useResource } from "../api.ts";
import { ConfirmButton } from "../components/dialog.tsx";
import { Card, PageHeader } from "../components/frame.tsx";
import { Chips, Filter, SearchBox } from "../components/list.tsx";
import { ProjectName, projectChoices, TenantFilter, useProjects } from "../components/names.tsx";
import { Empty, Loaded, Prose, When } from "../components/notices.tsx";
import { type Column, Table } from "../components/table.tsx";
import { bytes, whole } from "../format.ts";
import { forgetWhatWasShown, linkTo, useRoute } from "../route.ts";
import { t } from "../text/index.ts";
import { type Forget, Hits } from "./hits.tsx";
import { Notes } from "./notes.tsx";
import { useMemoryPath } from "./path.ts";
import { Transcript } from "./transcript.tsx";

interface Stats {
  enabled: boolean;
  items: number;
  unindexed?: number;
  projects: ProjectMemoryStats[];
}

export function MemoryPage() {
  const { q, project, thread } = useRoute().query;
  const path = useMemoryPath();
  const stats = useResource<Stats>(path("stats"), 30_000);
  const forget: Forget = (selection) =>
    call("POST", path("forget"), selection).then(forgetWhatWasShown).then(stats.reload);
  const remembered = stats.data?.projects.map((row) => row.project) ?? [];
  const projects = [...remembered, ...useProjects()].filter(Boolean);
  return (
    <>
      <PageHeader title={t.pages.memory} about={t.memory.about} />
      <search class="row filters">
        <SearchBox label={t.lists.search} example={t.memory.example} />
        <Filter name="project" label={t.common.project} all={t.common.allProjects} options={projectChoices(projects)} />
        <TenantFilter />
        <Chips labels={{ thread: t.common.thread }} />
      </search>
      <Loaded resource={stats}>
        {({ enabled, items, unindexed, projects }) => (
          <>
            {!enabled && items > 0 && (
              <p class="notice">
                <Prose text={t.memory.off} />
              </p>
            )}
            {items === 0 ? (
              <div class="card">
                <Empty title={t.memory.none} next={enabled ? t.common.startAgent : t.memory.off} />
              </div>
            ) : q !== undefined ? (
              <Hits forget={forget} />
            ) : thread !== undefined ? (
              <Transcript thread={thread} forget={forget} />
            ) : (
              <Card title={t.memory.stored}>
                <Projects projects={projects.filter((row) => !project || row.project === project)} forget={forget} />
                {!!unindexed && <p class="footnote">{t.memory.unindexed(whole(unindexed))}</p>}
              </Card>
            )}
            {/* To forget a project is to forget its notes too. */}
            {(q ?? thread) === undefined && <Notes key={projects.length} />}
          </>
        )}
      </Loaded>
    </>
  );
}

function Projects({ projects, forget }: { projects: ProjectMemoryStats[]; forget: Forget }) {
  const { tenant } = useRoute().query;
  const name = ({ project }: ProjectMemoryStats) =>
    project === null ? (
      <ProjectName project={project} />
    ) : (
      <a href={linkTo("memory", { project, tenant })}>
        <ProjectName project={project} />
      </a>
    );
  const forgetButton = ({ project, items, threads }: ProjectMemoryStats) => (
    <ConfirmButton
      label={t.memory.forget}
      title={project === null ? t.memory.forgetNoProject : t.memory.forgetProject(project)}
      warning={t.memory.forgetProjectWarning(items, threads)}
      onConfirm={() => forget({ project })}
    />
  );
  const columns: Column<ProjectMemoryStats>[] = [
    { title: t.common.project, cell: name },
    { title: t.pages.threads, class: "figure", cell: (row) => whole(row.threads) },
    { title: t.memory.items, class: "figure", cell: (row) => whole(row.items) },
    { title: t.memory.size, class: "figure", cell: (row) => bytes(row.bytes) },
    { title: t.threads.lastActive, class: "figure", cell: (row) => <When at={row.newest} /> },
    { title: "", class: "figure", cell: forgetButton },
  ];
  return <Table rows={projects} columns={columns} keyOf={(row) => row.project ?? ""} />;
}
