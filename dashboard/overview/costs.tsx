import type { UsageRow } from "../../src/store/records/usage.ts";
import { Card } from "../components/frame.tsx";
import { ProjectName } from "../components/names.tsx";
import type { RangeWords } from "../components/range.tsx";
import { compact, cost, dollars } from "../format.ts";
import { linkTo, type Query } from "../route.ts";
import { t } from "../text/index.ts";

/** Threads often share a prompt, and ids that begin with the time share their start. */
const ID_END = 8;

export function ThreadLink({ row, words }: { row: UsageRow; words: RangeWords }) {
  const { thread, tenant, prompt } = row;
  if (!thread) return <span class="muted">{thread === null ? t.usage.deletedThread : t.usage.noThread}</span>;
  return (
    <a class="name clamped" title={prompt} href={linkTo("threads", { id: thread, tenant, ...words, order: "cost" })}>
      {prompt ?? thread}
    </a>
  );
}

export function CostliestThreads({ rows, words }: { rows: readonly UsageRow[]; words: RangeWords }) {
  return (
    <Card title={t.usage.costliest}>
      <ul class="list">
        {rows.map((row, index) => (
          <li key={row.thread ? `${row.tenant} ${row.thread}` : index} class="priced">
            <div>
              <ThreadLink row={row} words={words} />
              <small>
                {row.project && <ProjectName project={row.project} />}
                {row.prompt && (
                  <span class="id" title={row.thread ?? undefined}>
                    {row.thread?.slice(-ID_END)}
                  </span>
                )}
                <span>{t.usage.turnCount(row.turns)}</span>
                {row.missCost > 0 && <span class="verdict strip">{t.misses.ofWhich(dollars(row.missCost))}</span>}
              </small>
            </div>
            <strong class="figure">{cost(row)}</strong>
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** `scope` narrows the turns that each cause leads to. */
export function Misses({ misses, scope }: { misses: readonly UsageRow[]; scope: Query }) {
  if (misses.length === 0) return <p class="padded muted">{t.misses.none}</p>;
  return (
    <ul class="list">
      {misses.map(
        ({ cause, misses: turns, missedTokens, missCost, unpriced }) =>
          cause && (
            <li key={cause} class="priced">
              <div>
                <a class="name" href={linkTo("turns", { ...scope, cause, order: "cost" })}>
                  {t.misses.causes[cause]}
                </a>
                <small>
                  <span>{t.usage.turnCount(turns)}</span>
                  <span>{t.misses.tokens(compact(missedTokens))}</span>
                </small>
              </div>
              <strong class="figure">{cost({ cost: missCost, unpriced })}</strong>
            </li>
          ),
      )}
    </ul>
  );
}
