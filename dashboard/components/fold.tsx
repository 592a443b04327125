import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { bytes } from "../format.ts";
import { t } from "../text/index.ts";

const SHOWN_CHARACTERS = 100_000;

/** What it holds is drawn only once it is opened, since a history may have thousands of long items. */
export function Fold(props: {
  summary: ComponentChildren;
  class?: string;
  open?: boolean;
  children(): ComponentChildren;
}) {
  const [open, setOpen] = useState(props.open ?? false);
  return (
    <details class={`fold ${props.class ?? ""}`} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && <div class="stack tight">{props.children()}</div>}
    </details>
  );
}

/** Text exactly as it was sent. Megabytes of it would stall the page, so those wait to be asked for. */
export function Bytes({ text }: { text: string }) {
  const [all, setAll] = useState(false);
  const cut = !all && text.length > SHOWN_CHARACTERS;
  return (
    <>
      <pre>{cut ? text.slice(0, SHOWN_CHARACTERS) : text}</pre>
      {cut && (
        <button type="button" class="link" onClick={() => setAll(true)}>
          {t.common.showAll} ({bytes(text.length)})
        </button>
      )}
    </>
  );
}
