import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useResource } from "../api.ts";
import { changeQuery, linkTo, useRoute, useShown } from "../route.ts";
import { t } from "../text/index.ts";
import { Options } from "./form.tsx";
import { Loaded } from "./notices.tsx";

export const PAGE_SIZE = 50;
const REFRESH_MS = 2_000;
const COSTLY_REFRESH_MS = 15_000;
const TYPING_MS = 250;

interface ListProps<Row, Reply> {
  path: string;
  rowsOf(reply: Reply): readonly Row[];
  keyOf(row: Row): string;
  /** New rows come in by themselves, except while the list is being read. */
  follow?: boolean;
  /** The gateway may have to read every row to answer, so it is asked less often. */
  costly?: boolean;
  /** Shown in its bar. */
  tools?: ComponentChildren;
  empty: ComponentChildren;
  children(rows: readonly Row[]): ComponentChildren;
}

/** A list that holds still. Its rows are brought up to date where they stand, and new ones wait to be asked for. */
export function StillList<Row, Reply extends { next?: string }>(props: ListProps<Row, Reply>) {
  const { path, rowsOf, keyOf } = props;
  const { place } = useRoute();
  const body = useRef<HTMLDivElement>(null);
  const resource = useResource<Reply>(path, props.costly && !props.follow ? COSTLY_REFRESH_MS : REFRESH_MS);
  const key = `still ${path}`;
  const [held, hold] = useShown<{ rows: readonly Row[]; next?: string }>(key);

  return (
    <Loaded resource={resource}>
      {(reply) => {
        const latest = { rows: rowsOf(reply), next: reply.next };
        const fresh = new Map(latest.rows.map((row) => [keyOf(row), row]));
        const isRead = body.current?.matches(":hover, :focus-within, :has([open])") ?? true;
        const holds = held !== undefined && held.rows.length > 0 && (!props.follow || isRead);
        const shown = holds ? { ...held, rows: held.rows.map((row) => fresh.get(keyOf(row)) ?? row) } : latest;
        place.shown.set(key, shown);
        const keys = shown.rows.map(keyOf);
        const added = [...fresh.keys()].filter((one) => !keys.includes(one)).length;
        const differs = keys.join() !== [...fresh.keys()].join();
        return (
          <>
            <div class="row list-bar">
              {props.tools}
              <button type="button" class="link" aria-disabled={!differs} onClick={() => hold(latest)}>
                {added > 0 ? t.lists.showNew(added) : differs ? t.lists.refresh : t.lists.upToDate}
              </button>
            </div>
            <div ref={body}>{shown.rows.length === 0 ? props.empty : props.children(shown.rows)}</div>
            <Pager next={shown.next} />
          </>
        );
      }}
    </Loaded>
  );
}

/** `next` becomes the address's `after`. The browser's Back button leads to the page before. */
export function Pager({ next }: { next: string | number | undefined }) {
  const { page, query } = useRoute();
  if ((query.after ?? next) === undefined) return null;
  return (
    <div class="row end footnote pager">
      {query.after && <a href={linkTo(page, { ...query, after: undefined })}>{t.lists.first}</a>}
      {next && <a href={linkTo(page, { ...query, after: next })}>{t.lists.next} →</a>}
    </div>
  );
}

/** For a list whose pages go by number. */
export const useOffset = (): number => Math.max(0, Math.floor(Number(useRoute().query.after)) || 0);

export function FollowSwitch() {
  const following = useRoute().query.follow !== undefined;
  return (
    <label class="checkbox muted">
      <input type="checkbox" checked={following} onChange={() => changeQuery({ follow: following ? undefined : 1 })} />
      {t.lists.follow}
    </label>
  );
}

/** Keeps the address's `q` to what is typed. */
export function SearchBox({ label, example }: { label: string; example: string }) {
  const { q = "" } = useRoute().query;
  const [typed, setTyped] = useState(q);
  useEffect(() => setTyped((text) => (text.trim() === q ? text : q)), [q]);
  const search = () => typed.trim() === q || changeQuery({ q: typed.trim() || undefined }, "replaceState");
  useEffect(() => {
    const timer = setTimeout(search, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      class="grow"
      type="search"
      aria-label={label}
      placeholder={example}
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onKeyDown={(event) => event.key === "Enter" && !event.isComposing && search()}
    />
  );
}

/** Sets one parameter of the address. `all` is the choice that leaves it out. */
export function Filter(props: { name: string; label: string; all: string; options: Readonly<Record<string, string>> }) {
  const value = useRoute().query[props.name];
  // A link may name something that the options lack.
  const choices = Object.entries({ ...(value !== undefined && { [value]: value }), ...props.options });
  const change = (chosen: string) => changeQuery({ [props.name]: chosen === ALL ? undefined : chosen });
  return (
    <select aria-label={props.label} value={value ?? ALL} onChange={(event) => change(event.currentTarget.value)}>
      <option value={ALL}>{props.all}</option>
      <Options of={Object.fromEntries(choices)} />
    </select>
  );
}

/** The empty string is taken: it selects the rows that have no value. */
const ALL = " ";

/** The filters that a link brought along and that have no control of their own. */
export function Chips({ labels }: { labels: Readonly<Record<string, string>> }) {
  const { query } = useRoute();
  return (
    <>
      {Object.entries(labels).map(
        ([name, label]) =>
          query[name] !== undefined && (
            <button
              key={name}
              type="button"
              class="chip"
              title={t.lists.remove}
              onClick={() => changeQuery({ [name]: undefined })}
            >
              {label}: {query[name] || t.common.none} ×
            </button>
          ),
      )}
    </>
  );
}
