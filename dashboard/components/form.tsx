import { type ComponentChildren, createContext } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Action, Problem } from "../api.ts";
import { t } from "../text/index.ts";
import { Prose } from "./notices.tsx";

/** Gives an input's value by its name, trimmed. A box that is not ticked gives the empty string. */
export type Fields = (name: string) => string;
export type Submit = (field: Fields) => Promise<unknown>;

const FormProblem = createContext<Problem | undefined>(undefined);

interface FormProps {
  class: string;
  action: Action;
  onSubmit: Submit;
  children: ComponentChildren;
  /** Follows the problem that belongs to no field. */
  buttons: ComponentChildren;
}

/** It checks its own fields, since the browser would do so in its own language, and would let spaces pass. */
export function Form({ action, onSubmit, children, buttons, ...props }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  const general = useRef<HTMLParagraphElement>(null);
  const sending = useRef(false);
  const { error } = action;
  const faulty = error?.field === undefined ? undefined : form.current?.elements.namedItem(error.field);
  useLayoutEffect(() => {
    if (faulty instanceof HTMLElement) faulty.focus();
    general.current?.scrollIntoView({ block: "nearest" });
  }, [error, faulty]);

  async function submit(element: HTMLFormElement) {
    const data = new FormData(element);
    const field: Fields = (name) => String(data.get(name) ?? "").trim();
    const empty = [...element.querySelectorAll<HTMLInputElement>("[required]")].find(({ name }) => !field(name));
    if (empty) throw new Problem(t.common.required, empty.name);
    await onSubmit(field);
  }

  return (
    <form
      ref={form}
      class={props.class}
      noValidate
      aria-busy={action.busy}
      onSubmit={async (event) => {
        event.preventDefault();
        if (sending.current) return;
        const element = event.currentTarget;
        sending.current = true;
        await action.run(() => submit(element));
        sending.current = false;
      }}
    >
      <FormProblem.Provider value={error}>{children}</FormProblem.Provider>
      {error && !faulty && (
        <p ref={general} class="notice bad" role="alert">
          {error.message}
        </p>
      )}
      {buttons}
    </form>
  );
}

interface Labelling {
  label: string;
  name: string;
  hint?: string;
  /** For a field whose card already says what it is. */
  labelHidden?: boolean;
}

type Control = { id: string; name: string; "aria-invalid"?: true; "aria-describedby"?: string };

function Labelled({
  label,
  name,
  hint,
  labelHidden,
  control,
}: Labelling & { control(own: Control): ComponentChildren }) {
  const id = useId();
  const problem = useContext(FormProblem);
  const fault = problem?.field === name ? problem.message : undefined;
  const notes = [fault && `${id}-fault`, hint && `${id}-hint`].filter(Boolean).join(" ");
  return (
    <div class="field">
      <label for={id} class={labelHidden ? "unseen" : undefined}>
        {label}
      </label>
      {control({ id, name, "aria-invalid": fault ? true : undefined, "aria-describedby": notes || undefined })}
      {fault && (
        <small id={`${id}-fault`} class="fault" role="alert">
          {fault}
        </small>
      )}
      {hint && (
        <small id={`${id}-hint`}>
          <Prose text={hint} />
        </small>
      )}
    </div>
  );
}

interface TextProps extends Labelling {
  defaultValue?: string;
  placeholder?: string;
  required?: boolean;
  readOnly?: boolean;
}

export function Field(props: TextProps & { secret?: boolean; suggestions?: readonly string[] }) {
  const { label, name, hint, labelHidden, secret, suggestions, ...input } = props;
  const control = (own: Control) => (
    <>
      <input
        type={(secret ? "password" : "text") as "text"}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        list={suggestions && `${own.id}-list`}
        {...own}
        {...input}
      />
      {suggestions && (
        <datalist id={`${own.id}-list`}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
    </>
  );
  return <Labelled {...{ label, name, hint, labelHidden, control }} />;
}

/** Ctrl+Enter sends its form. With a `draft`, it shows that in place of keeping its own text. */
export function TextArea(props: TextProps & { rows: number; draft?: Draft }) {
  const { label, name, hint, labelHidden, draft, ...input } = props;
  const control = (own: Control) => (
    <textarea
      spellcheck={draft !== undefined}
      {...own}
      {...input}
      {...(draft && { value: draft.text })}
      onInput={(event) => draft?.set(event.currentTarget.value)}
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
      }}
    />
  );
  return <Labelled {...{ label, name, hint, labelHidden, control }} />;
}

export function Select(
  props: Labelling & { value: string; onChange?(value: string): void; children: ComponentChildren },
) {
  const { value, onChange, children, ...labelling } = props;
  const [own, setOwn] = useState(value);
  const control = (named: Control) => (
    <select
      {...named}
      value={onChange ? value : own}
      onChange={(event) => (onChange ?? setOwn)(event.currentTarget.value)}
    >
      {children}
    </select>
  );
  return <Labelled {...labelling} control={control} />;
}

export function Options({ of }: { of: Readonly<Record<string, string>> }) {
  return (
    <>
      {Object.entries(of).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </>
  );
}

export function Checkbox({ label, name, ticked }: { label: string; name: string; ticked?: boolean }) {
  return (
    <label class="checkbox">
      <input type="checkbox" name={name} defaultChecked={ticked} />
      {label}
    </label>
  );
}

interface Draft {
  readonly text: string;
  set(text: string): void;
  /** Empties it, unless the user has typed on since. */
  sent(text: string): void;
}

/** Text that has not been sent. It outlasts a visit to another page, a reload and a change of language. */
export function useDraft(name: string): Draft {
  const key = `draft ${name}`;
  const [, render] = useState({});
  const stored = () => sessionStorage.getItem(key) ?? "";
  const set = (text: string) => {
    if (text === "") sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, text);
    render({});
  };
  return { text: stored(), set, sent: (text) => stored().trim() === text && set("") };
}
