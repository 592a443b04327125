import type { ComponentChildren } from "preact";
import type { Resource } from "../api.ts";
import { dateTime, relative } from "../format.ts";
import { linkTo, useRoute } from "../route.ts";
import { t } from "../text/index.ts";

/** Our own text, in which backticks mark a command. */
export function Prose({ text }: { text: string }) {
  return <>{text.split("`").map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part))}</>;
}

export function Alert({ message }: { message: string | Error | undefined }) {
  if (message === undefined) return null;
  return (
    <p class="notice bad" role="alert">
      {typeof message === "string" ? message : message.message}
    </p>
  );
}

export function Empty({ title, next }: { title: string; next: string }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>
        <Prose text={next} />
      </p>
    </div>
  );
}

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function When({ at }: { at: number }) {
  return <time title={dateTime(at)}>{relative(at)}</time>;
}

interface LoadedProps<Data> {
  resource: Resource<Data>;
  /** What to say if there is no such thing. */
  missing?: string;
  children(data: Data): ComponentChildren;
}

/** That the gateway does not answer is said once, at the top of the page. */
export function Loaded<Data>({ resource: { data, error }, missing, children }: LoadedProps<Data>) {
  const problem = error?.code === "unanswered" ? undefined : (error?.code === "not_found" && missing) || error;
  return (
    <>
      <Alert message={problem} />
      {data !== undefined ? children(data) : problem === undefined && <p class="loading">{t.common.loading}</p>}
    </>
  );
}

export function NoMatch() {
  const { page } = useRoute();
  return (
    <div class="empty">
      <strong>{t.lists.noMatch}</strong>
      <p>
        <a href={linkTo(page)}>{t.lists.clear}</a>
      </p>
    </div>
  );
}
