import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Problem, useAction } from "../api.ts";
import { t } from "../text/index.ts";
import { Form, type Submit } from "./form.tsx";

export interface Closing {
  onClose(): void;
}

interface OpenerProps {
  label: string;
  look?: string;
  /** What it acts on, for those who cannot see its row. */
  about?: string;
  children(closing: Closing): ComponentChildren;
}

export function DialogButton({ label, look, about, children }: OpenerProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={look} title={about} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && children({ onClose: () => setOpen(false) })}
    </>
  );
}

interface DialogProps extends Closing {
  title: string;
  /** Without it, there is nothing that can be done. */
  submit?: string;
  danger?: boolean;
  /** It shows a result, so it stays open after it is sent. */
  stays?: boolean;
  onSubmit: Submit;
  children: ComponentChildren;
}

/** A form in a modal dialog. It stays open, with its input, if the gateway refuses it. */
export function Dialog({ title, submit, danger, stays, onSubmit, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [typing, setTyping] = useState<"none" | "typed" | "warned">("none");
  const action = useAction();
  const id = useId();
  const close = () => dialog.current?.close();
  useLayoutEffect(() => {
    const around = dialog.current?.closest<HTMLElement>(".card[tabindex], main");
    dialog.current?.showModal();
    // The button that the focus would return to may have gone with the row that it deleted.
    return () =>
      void setTimeout(() => document.activeElement === document.body && around?.focus({ preventScroll: true }));
  }, []);
  // Escape also closes a list of suggestions, so one too many is easily pressed.
  const escaping = (event: Event) => {
    if (typing !== "typed" || stays) return;
    event.preventDefault();
    setTyping("warned");
  };
  const buttons = (
    <div class="row end buttons">
      <small class="grow" role="status">
        {typing === "warned" && t.common.unsaved}
      </small>
      <button type="button" onClick={close}>
        {submit && !stays ? t.common.cancel : t.common.close}
      </button>
      {submit && (
        <button type="submit" class={danger ? "primary danger" : "primary"}>
          {submit}
        </button>
      )}
    </div>
  );
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose} onCancel={escaping} onInput={() => setTyping("typed")}>
      <Form
        class="stack"
        action={action}
        buttons={buttons}
        onSubmit={(field) => onSubmit(field).then(() => stays || close())}
      >
        <h2 id={id}>{title}</h2>
        {children}
      </Form>
    </dialog>
  );
}

interface ConfirmProps {
  label: string;
  title: string;
  warning: string;
  /** Why it cannot be done now. The dialog then says that, and offers nothing. */
  obstacle?: string;
  onConfirm(): Promise<unknown>;
}

export function ConfirmButton({ label, title, warning, obstacle, onConfirm }: ConfirmProps) {
  return (
    <DialogButton label={label} look="danger" about={title}>
      {(closing) => (
        <Dialog {...closing} title={title} submit={obstacle ? undefined : label} danger onSubmit={onConfirm}>
          <p class="muted">{obstacle ?? warning}</p>
        </Dialog>
      )}
    </DialogButton>
  );
}

/**
 * What a form was opened on, and a check to run before it is saved. If someone else has changed that since, the check
 * says so once, and the next save goes ahead.
 */
export function useOpened<Value>(value: Value, readNow: () => Promise<Value>): [Value, () => Promise<void>] {
  const [opened] = useState(value);
  const seen = useRef(JSON.stringify(opened));
  async function check() {
    const now = JSON.stringify(await readNow());
    if (now === seen.current) return;
    seen.current = now;
    throw new Problem(t.common.changedMeanwhile);
  }
  return [opened, check];
}
