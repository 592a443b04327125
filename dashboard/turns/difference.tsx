import type { Change, Difference, TurnCapture } from "../../src/store/records/capture.ts";
import { useResource } from "../api.ts";
import { Loaded, Prose } from "../components/notices.tsx";
import { dotted } from "../format.ts";
import { linkTo } from "../route.ts";
import { t } from "../text/index.ts";

/** How many characters are shown on either side of a change, and of the change itself. */
const CONTEXT = 120;
const LONGEST_CHANGE = 4_000;
/** Only the first change decides where the cache stops. */
const FIRST_CHANGES = 3;

export const useCapture = (id: string) => useResource<TurnCapture>(`turns/${encodeURIComponent(id)}/capture`);

export function NotCaptured() {
  return (
    <p class="muted">
      <Prose text={t.capture.none} />
    </p>
  );
}

export function ChangedBytes({ id }: { id: string }) {
  const resource = useCapture(id);
  if (resource.error?.code === "not_found") return <NotCaptured />;
  return (
    <Loaded resource={resource}>
      {({ difference }) =>
        difference ? (
          <Changes difference={difference} most={FIRST_CHANGES} />
        ) : (
          <p class="muted">{t.capture.noPrevious}</p>
        )
      }
    </Loaded>
  );
}

export function Changes({ difference, most }: { difference: Difference; most?: number }) {
  const { previous, kept, appended, changes } = difference;
  return (
    <div class="stack">
      {changes.slice(0, most).map((change, index) => (
        <div key={index} class="stack tight">
          <small>{dotted(t.capture.sections[change.section], passageName(change))}</small>
          <Edit before={change.before ?? ""} after={change.after ?? ""} />
        </div>
      ))}
      <small>
        {t.capture.compared(changes.length, kept, appended)}{" "}
        {most === undefined && <a href={linkTo("turns", { id: previous })}>{t.capture.previous}</a>}
      </small>
    </div>
  );
}

export function passageName({ kind, role, name, position }: Change): string {
  const what = kind === "text" && role ? t.capture.roles[role] : t.capture.kinds[kind];
  if (kind === "setting" || kind === "tool") return name ?? what;
  return dotted(position !== undefined && position + 1, what, name);
}

/** Marks what lies between the start and the end that two texts share. */
export function Edit({ before, after }: { before: string; after: string }) {
  const [old, next] = [[...before], [...after]];
  const shortest = Math.min(old.length, next.length);
  let start = 0;
  while (start < shortest && old[start] === next[start]) start++;
  let end = 0;
  while (start + end < shortest && old.at(-1 - end) === next.at(-1 - end)) end++;
  const middle = (characters: string[]) => {
    const changed = characters.slice(start, characters.length - end);
    return changed.slice(0, LONGEST_CHANGE).join("") + (changed.length > LONGEST_CHANGE ? "…" : "");
  };
  const [removed, inserted] = [middle(old), middle(next)];
  return (
    <pre>
      {start > CONTEXT && "…"}
      {old.slice(Math.max(0, start - CONTEXT), start).join("")}
      {removed && <del>{removed}</del>}
      {inserted && <ins>{inserted}</ins>}
      {old.slice(old.length - end, old.length - end + CONTEXT).join("")}
      {end > CONTEXT && "…"}
    </pre>
  );
}
