import { useState } from "preact/hooks";
import type { ProbeEstimate, ProbeReport } from "../../src/server/probe/probe.ts";
import { call, Problem, useAction } from "../api.ts";
import { Field, Form, type Submit } from "../components/form.tsx";
import { Card } from "../components/frame.tsx";
import { Alert, Badge } from "../components/notices.tsx";
import { type Column, Table } from "../components/table.tsx";
import { compact, cost, duration } from "../format.ts";
import { queryString } from "../route.ts";
import { t } from "../text/index.ts";
import { useModelChoices } from "./models.ts";

const TIMEOUT_MS = 30 * 60_000;
const CHECKS: Partial<Record<string, string>> = t.probe.checks;
const TONES = { passed: "good", failed: "bad", skipped: "plain" } as const;

const COLUMNS: Column<ProbeReport["checks"][number]>[] = [
  { title: t.probe.check, cell: ({ name }) => <span class="name whole">{CHECKS[name] ?? name}</span> },
  {
    title: t.turns.outcome,
    class: "whole",
    cell: ({ outcome, required }) => (
      <Badge tone={outcome === "failed" && !required ? "warn" : TONES[outcome]}>{t.probe.outcomes[outcome]}</Badge>
    ),
  },
  { title: t.probe.detail, cell: ({ detail }) => detail },
  { title: t.turns.duration, class: "figure", cell: ({ durationMs }) => duration(durationMs) },
];

/** It costs money, so it says how much before it runs. */
export function Probe() {
  const { suggestions } = useModelChoices();
  const [asked, setAsked] = useState<{ model: string; estimate: ProbeEstimate; report?: ProbeReport }>();
  const [asking, running] = [useAction(), useAction()];
  const estimate: Submit = async (field) => {
    const model = field("model");
    const estimate = await call<ProbeEstimate>("GET", `probe${queryString({ model })}`).catch((error: Problem) => {
      throw new Problem(error.message, "model");
    });
    if (!running.busy) setAsked({ model, estimate });
  };
  async function run() {
    if (asked === undefined) return;
    const report = await call<ProbeReport>("POST", "probe", { model: asked.model }, { timeoutMs: TIMEOUT_MS });
    setAsked({ ...asked, report });
  }
  const submit = (
    <div class="row end">
      <button type="submit" disabled={running.busy}>
        {t.probe.estimate}
      </button>
    </div>
  );
  return (
    <Card title={t.probe.title}>
      <Form class="padded stack" action={asking} onSubmit={estimate} buttons={submit}>
        <Field label={t.probe.model} name="model" suggestions={suggestions} hint={t.probe.about} required />
      </Form>
      <Alert message={running.error} />
      <div role="status">
        {asked?.report ? (
          <Report {...asked.report} />
        ) : (
          asked && (
            <div class="row padded ruled" aria-busy={running.busy}>
              <p class="grow">{running.busy ? t.probe.running(asked.estimate.target) : describe(asked.estimate)}</p>
              <button type="button" class="primary" onClick={() => running.busy || running.run(run)}>
                {t.probe.run}
              </button>
            </div>
          )
        )}
      </div>
    </Card>
  );
}

function describe({ target, requests, inputTokens, outputTokens, cost: amount, terms = "" }: ProbeEstimate): string {
  return `${t.probe.likely(target, requests, compact(inputTokens + outputTokens), cost({ cost: amount, unpriced: 0 }))} ${terms}`;
}

function Report({ target, works, cost: amount, checks, learnt }: ProbeReport) {
  return (
    <>
      <p class={`padded ruled name verdict ${works ? "" : "strip"}`}>
        {(works ? t.probe.works : t.probe.fails)(target)} {t.probe.cost(cost({ cost: amount, unpriced: 0 }))}
      </p>
      <Table rows={checks} columns={COLUMNS} keyOf={({ name }) => name} />
      {learnt.length > 0 && <p class="footnote">{t.probe.learnt(learnt.join("; "))}</p>}
    </>
  );
}
