import type { ComboList } from "../../src/server/api/combos.ts";
import { useResource } from "../api.ts";
import { PageHeader } from "../components/frame.tsx";
import { t } from "../text/index.ts";
import { Aliases, Routes } from "./names.tsx";
import { Rules } from "./rules.tsx";

export function RoutingPage() {
  const names = useResource<ComboList>("combos", 3_000);
  return (
    <>
      <PageHeader title={t.pages.routing} about={t.providers.about} />
      <Rules />
      <Routes list={names} />
      <Aliases list={names} />
    </>
  );
}
