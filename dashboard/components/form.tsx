import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Action, useAction } from "../api.ts";
import { t } from "../text/index.ts";
import { Alert, Prose } from "./notices.tsx";

/** `field` gives an input's value by its name, trimmed. */
export type Submit = (field: (name: string) => string) => Promise<unknown>;

export function Form(props: { class: string; action: Action; onSubmit: Submit; children: ComponentChildren }) {
  return (
    <form
      class={props.class}
      aria-busy={props.action.busy}
      onSubmit={(event) => {
        event.preventDefault();
        const data = new FormData(event.currentTarget);
        props.action.run(() => props.onSubmit((name) => String(data.get(name) ?? "").trim()));
      }}
    >
      {props.children}
    </form>
  );
}

interface FieldProps {
  label: string;
  name: string;
  hint?: string;
  type?: "text" | "password" | "url";
  defaultValue?: string;
  placeholder?: string;
  autocomplete?: string;
  pattern?: string;
  required?: boolean;
  readOnly?: boolean;
}

export function Field({ label, hint, type = "text", ...input }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input id={id} type={type as "text"} spellcheck={false} aria-describedby={hint && `${id}-hint`} {...input} />
      {hint && (
        <small id={`${id}-hint`}>
          <Prose text={hint} />
        </small>
      )}
    </div>
  );
}

interface DialogProps {
  title: string;
  submit: string;
  danger?: boolean;
  onSubmit: Submit;
  children: ComponentChildren;
}

/** A button that opens a form in a modal dialog. The form stays open, with its input, if the gateway refuses it. */
export function DialogButton({ label, look, ...dialog }: DialogProps & { label: string; look?: string }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={look} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && <Dialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}

function Dialog({ title, submit, danger, onSubmit, onClose, children }: DialogProps & { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  const id = useId();
  const close = () => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <Form class="stack" action={action} onSubmit={(field) => onSubmit(field).then(close)}>
        <h2 id={id}>{title}</h2>
        {children}
        <Alert message={action.error} />
        <div class="row end">
          <button type="button" onClick={close}>
            {t.common.cancel}
          </button>
          <button type="submit" class={danger ? "primary danger" : "primary"}>
            {submit}
          </button>
        </div>
      </Form>
    </dialog>
  );
}

export function ConfirmButton(props: { label: string; title: string; warning: string; onConfirm(): Promise<unknown> }) {
  const { label, title, warning, onConfirm } = props;
  return (
    <DialogButton label={label} look="danger" title={title} submit={label} danger onSubmit={onConfirm}>
      <p class="muted">{warning}</p>
    </DialogButton>
  );
}
