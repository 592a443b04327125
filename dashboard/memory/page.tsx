import { useState } from "preact/hooks";
import type { Memory, ProjectMemoryStats } from "../../src/store/records/memory.ts";
import { call, useResource } from "../api.ts";
import { ConfirmButton } from "../components/form.tsx";
import { Card, PageHeader } from "../components/frame.tsx";
import { Badge, Empty, Loaded, Prose, When } from "../components/notices.tsx";
import { type Column, Table } from "../components/table.tsx";
import { bytes, whole } from "../format.ts";
import { linkTo, queryString } from "../route.ts";
import { t } from "../text/index.ts";

interface Stats {
  enabled: boolean;
  items: number;
  projects: ProjectMemoryStats[];
}

type Hit = Omit<Memory, "previous" | "next"> & { snippet: string };
type Search = { q: string; project: string | undefined; at: number };
type Forget = (selection: { ids: string[] } | { project: string }) => Promise<void>;

const MAX_HITS = 30;

export function MemoryPage() {
  const stats = useResource<Stats>("memory/stats", 30_000);
  const [search, setSearch] = useState<Search | undefined>(undefined);
  const forget: Forget = (selection) => call("POST", "memory/forget", selection).then(stats.reload);
  return (
    <>
      <PageHeader title={t.pages.memory} about={t.memory.about} />
      <Loaded resource={stats}>
        {({ enabled, items, projects }) =>
          items === 0 ? (
            <div class="card">
              <Empty title={t.memory.none} next={enabled ? t.common.startAgent : t.memory.off} />
            </div>
          ) : (
            <>
              {!enabled && (
                <p class="notice">
                  <Prose text={t.memory.off} />
                </p>
              )}
              <SearchBox projects={projects} onSearch={setSearch} />
              {search ? (
                <Hits key={search.at} search={search} forget={forget} />
              ) : (
                <Projects projects={projects} forget={forget} />
              )}
            </>
          )
        }
      </Loaded>
    </>
  );
}

function SearchBox(props: { projects: ProjectMemoryStats[]; onSearch(search: Search | undefined): void }) {
  return (
    <search>
      <form
        class="row"
        onSubmit={(event) => {
          event.preventDefault();
          const data = new FormData(event.currentTarget);
          const q = String(data.get("q")).trim();
          props.onSearch(
            q === "" ? undefined : { q, project: String(data.get("project")) || undefined, at: event.timeStamp },
          );
        }}
      >
        <input
          class="grow"
          type="search"
          name="q"
          aria-label={t.memory.search}
          placeholder={t.memory.example}
          onInput={(event) => event.currentTarget.value === "" && props.onSearch(undefined)}
        />
        <select name="project" aria-label={t.common.project}>
          <option value="">{t.memory.allProjects}</option>
          {props.projects.map(
            ({ project }) =>
              project && (
                <option key={project} value={project}>
                  {project}
                </option>
              ),
          )}
        </select>
        <button type="submit" class="primary">
          {t.memory.search}
        </button>
      </form>
    </search>
  );
}

function Hits({ search, forget }: { search: Search; forget: Forget }) {
  const found = useResource<{ hits: Hit[] }>(
    `memory/search${queryString({ q: search.q, project: search.project, limit: MAX_HITS })}`,
  );
  return (
    <Card title={t.memory.results}>
      <Loaded resource={found}>
        {({ hits }) =>
          hits.length === 0 ? (
            <Empty title={t.memory.noHits} next={t.memory.tryAgain} />
          ) : (
            <ul class="list">
              {hits.map((hit) => (
                <HitItem key={hit.id} hit={hit} onForget={() => forget({ ids: [hit.id] }).then(found.reload)} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

function HitItem({ hit, onForget }: { hit: Hit; onForget(): Promise<void> }) {
  const [expanded, setExpanded] = useState(false);
  const { forget, forgetTitle, forgetWarning } = t.memory;
  return (
    <li class="hit">
      <div class="stack tight grow">
        <p class="verbatim">{expanded ? hit.text : hit.snippet}</p>
        <div class="row muted">
          <Badge>{t.memory.roles[hit.role]}</Badge>
          <span>{hit.project ?? t.common.noProject}</span>
          <a href={linkTo("threads", { id: hit.thread })}>{hit.thread}</a>
          <When at={hit.at} />
          {hit.text !== hit.snippet && (
            <button type="button" class="link" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
              {expanded ? t.memory.showLess : t.memory.showAll}
            </button>
          )}
        </div>
      </div>
      <ConfirmButton label={forget} title={forgetTitle} warning={forgetWarning} onConfirm={onForget} />
    </li>
  );
}

function Projects({ projects, forget }: { projects: ProjectMemoryStats[]; forget: Forget }) {
  const forgetButton = ({ project }: ProjectMemoryStats) =>
    project && (
      <ConfirmButton
        label={t.memory.forget}
        title={t.memory.forgetProject(project)}
        warning={t.memory.forgetWarning}
        onConfirm={() => forget({ project })}
      />
    );
  const columns: Column<ProjectMemoryStats>[] = [
    { title: t.common.project, cell: (row) => row.project ?? t.common.noProject },
    { title: t.pages.threads, class: "figure wide", cell: (row) => whole(row.threads) },
    { title: t.memory.items, class: "figure", cell: (row) => whole(row.items) },
    { title: t.memory.size, class: "figure wide", cell: (row) => bytes(row.bytes) },
    { title: t.threads.lastActive, class: "figure wide", cell: (row) => <When at={row.newest} /> },
    { title: "", class: "figure", cell: forgetButton },
  ];
  return (
    <Card title={t.memory.stored}>
      <Table rows={projects} columns={columns} keyOf={(row) => row.project ?? ""} />
    </Card>
  );
}
