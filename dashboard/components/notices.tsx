import type { ComponentChildren } from "preact";
import type { Resource } from "../api.ts";
import { dateTime, relative } from "../format.ts";
import { t } from "../text/index.ts";

/** Our own text, in which backticks mark a command. */
export function Prose({ text }: { text: string }) {
  return <>{text.split("`").map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part))}</>;
}

export function Alert({ message }: { message: string | undefined }) {
  if (message === undefined) return null;
  return (
    <p class="notice bad" role="alert">
      {message}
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

export function Loaded<Data>(props: { resource: Resource<Data>; children: (data: Data) => ComponentChildren }) {
  const { data, error } = props.resource;
  return (
    <>
      <Alert message={error} />
      {data !== undefined ? props.children(data) : error === undefined && <p class="loading">{t.common.loading}</p>}
    </>
  );
}
