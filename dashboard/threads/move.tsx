import { useState } from "preact/hooks";
import type { ThreadDescription } from "../../src/inbox/thread-views.ts";
import { call, Problem } from "../api.ts";
import { type Closing, Dialog } from "../components/dialog.tsx";
import { Field, type Submit } from "../components/form.tsx";
import { Card } from "../components/frame.tsx";
import { When } from "../components/notices.tsx";
import { useModelChoices } from "../providers/models.ts";
import { t } from "../text/index.ts";

export function MoveDialog(props: Closing & { movedTo: string | null; path: string; onChange(): Promise<void> }) {
  const { suggestions } = useModelChoices();
  const [movedTo] = useState(props.movedTo);
  const move: Submit = async (field) => {
    const body = field("model") ? { model: field("model") } : undefined;
    await call(body ? "POST" : "DELETE", props.path, body).catch((error: Problem) => {
      throw error.code === "unanswered" ? error : new Problem(error.message, "model");
    });
    await props.onChange();
  };
  return (
    <Dialog title={t.threads.moveTitle} submit={t.threads.move} onSubmit={move} onClose={props.onClose}>
      <p class="muted">{t.threads.moveWarning}</p>
      <Field
        label={t.routing.model}
        name="model"
        defaultValue={movedTo ?? undefined}
        suggestions={suggestions}
        required={movedTo === null}
        hint={`${t.routing.modelHint} ${movedTo === null ? "" : t.threads.moveBack}`}
      />
    </Dialog>
  );
}

export function Moves({ moves }: Pick<ThreadDescription, "moves">) {
  if (moves.length === 0) return null;
  return (
    <Card title={t.threads.moves}>
      <ul class="list">
        {moves.toReversed().map(({ at, from, to, reason }) => (
          <li key={`${at} ${to}`} class="row">
            <span class="grow">{t.threads.switched(from, to, t.threads.moveReasons[reason])}</span>
            <small>
              <When at={at} />
            </small>
          </li>
        ))}
      </ul>
    </Card>
  );
}
