import type { ProjectView } from "../server/api/projects.ts";
import type { GatewayApi } from "./gateway-client.ts";

/** A project rule in one sentence. */
export function describeRule({ name, allow, memory, routes }: ProjectView): string {
  const terms = [
    allow === undefined ? "any model" : `only ${allow.join(", ") || "no model at all"}`,
    ...(memory === "private" ? ["memories stay in their project"] : []),
    ...Object.entries(routes).map(([route, model]) => `${route} goes to ${model}`),
  ];
  return `The rule for ${name}: ${terms.join("; ")}.`;
}

/** The rules that a gateway holds for the current folder, innermost first. */
export async function rulesHere(api: GatewayApi): Promise<ProjectView[]> {
  return (await api.get<{ rules: ProjectView[] }>(`/api/me/rules?at=${encodeURIComponent(process.cwd())}`)).rules;
}
