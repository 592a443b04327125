import type { DashboardFacts } from "../../src/server/api/dashboard.ts";
import type { UsageReport } from "../../src/store/records/usage.ts";
import { useResource } from "../api.ts";
import { queryString, useRoute } from "../route.ts";
import { t } from "../text/index.ts";
import { Filter } from "./list.tsx";

/** Projects often share all of their path but its end, so it is never cut, and the end stands out. */
export function ProjectName({ project }: { project: string | null | undefined }) {
  if (!project) return <span class="muted">{t.common.noProject}</span>;
  const end = project.search(/[^/\\]*[/\\]?$/);
  return (
    <span class="project">
      <span class="muted">{project.slice(0, end)}</span>
      <span>{project.slice(end)}</span>
    </span>
  );
}

/** A list of choices is cut at its right edge, so the end of a path goes first. */
export function projectChoices(projects: readonly (string | null | undefined)[]): Record<string, string> {
  const choice = (project: string) => project.replace(/^(.+)[/\\]([^/\\]+)$/, "$2 · $1") || t.common.noProject;
  return Object.fromEntries(projects.map((project) => [project ?? "", choice(project ?? "")]));
}

/** The projects that have had usage lately. */
export function useProjects(): string[] {
  const rows = useResource<UsageReport>(`usage${queryString({ by: "project", limit: 200 })}`).data?.rows ?? [];
  return rows.map(({ project = "" }) => project).sort();
}

export function ProjectFilter() {
  const options = projectChoices(useProjects());
  return <Filter name="project" label={t.common.project} all={t.common.allProjects} options={options} />;
}

/** For what belongs to one tenant at a time. Absent while there is only one. */
export function TenantFilter() {
  const chosen = useRoute().query.tenant;
  const tenants = useResource<DashboardFacts>("dashboard").data?.tenants ?? [];
  if (tenants.length < 2 && chosen === undefined) return null;
  const others = Object.fromEntries(tenants.filter((name) => name !== "default").map((name) => [name, name]));
  return <Filter name="tenant" label={t.common.tenant} all={t.memory.defaultTenant} options={others} />;
}
