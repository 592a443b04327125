import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

const LONG_TITLE = 60;

interface Titled {
  title: string;
  about?: string;
  children?: ComponentChildren;
}

export function PageHeader({ title, about, children }: Titled) {
  return (
    <header class="page-header">
      <div>
        <h1 class={title.length > LONG_TITLE ? "long" : undefined}>{title}</h1>
        {about && <p class="muted">{about}</p>}
      </div>
      {children}
    </header>
  );
}

export function Card({ title, actions, children }: Titled & { actions?: ComponentChildren }) {
  const id = useId();
  return (
    <section class="card" tabIndex={-1} aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {actions}
      </header>
      {children}
    </section>
  );
}

/** Facts without a value are left out. */
export function Facts({ facts }: { facts: [name: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts.map(([name, value]) =>
        value ? (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}

export function Segments<Value extends string>(props: {
  label: string;
  options: Record<Value, string>;
  value: Value;
  onChange(value: NoInfer<Value>): void;
}) {
  return (
    <fieldset class="segments" aria-label={props.label}>
      {(Object.keys(props.options) as Value[]).map((value) => (
        <button key={value} type="button" aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {props.options[value]}
        </button>
      ))}
    </fieldset>
  );
}
