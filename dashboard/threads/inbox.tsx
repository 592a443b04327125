import { useRef, useState } from "preact/hooks";
import type { InboxEntry } from "../../src/store/records/threads.ts";
import { call, useAction } from "../api.ts";
import { Form, TextArea, useDraft } from "../components/form.tsx";
import { Card, Segments } from "../components/frame.tsx";
import { Alert, Badge, When } from "../components/notices.tsx";
import { t } from "../text/index.ts";

interface InboxProps {
  entries: readonly InboxEntry[];
  running: boolean;
  /** The API path of the thread, or of something under it. */
  path(rest: string): string;
  onChange(): Promise<void>;
}

const TONES = { pending: "info", adopted: "good", cancelled: "plain" } as const;

export function Inbox(props: InboxProps) {
  const { entries, path, onChange } = props;
  const action = useAction();
  const cancel = (id: string) =>
    action.run(() => call("DELETE", path(`/inbox/${encodeURIComponent(id)}`)).finally(onChange));
  return (
    <Card title={t.inbox.title}>
      <SteerBox {...props} />
      <Alert message={action.error} />
      <ul class="list inbox">
        {entries.toReversed().map(({ id, state, text, delivery, createdAt }) => (
          <li key={id}>
            <Badge tone={TONES[state]}>{t.inbox.states[state]}</Badge>
            <p class="verbatim">{text}</p>
            <span class="muted">
              {t.inbox.deliveries[delivery]} · <When at={createdAt} />
            </span>
            {state === "pending" && (
              <button type="button" onClick={() => cancel(id)}>
                {t.common.cancel}
              </button>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

function SteerBox({ running, path, onChange }: InboxProps) {
  const [delivery, setDelivery] = useState<InboxEntry["delivery"]>("steer");
  const draft = useDraft(path("/inbox"));
  const unconfirmed = useRef<Pick<InboxEntry, "id" | "text" | "delivery"> | undefined>(undefined);
  const action = useAction();

  async function send(field: (name: string) => string) {
    const text = field("text");
    const last = unconfirmed.current;
    // Sending again after a lost reply repeats the id, so the model still reads the message once.
    unconfirmed.current = last?.text === text && last.delivery === delivery ? last : { id: randomId(), text, delivery };
    await call("POST", path("/inbox"), unconfirmed.current);
    unconfirmed.current = undefined;
    draft.sent(text);
    await onChange();
  }

  const buttons = (
    <div class="row">
      <Segments label={t.inbox.delivery} options={t.inbox.deliveries} value={delivery} onChange={setDelivery} />
      <small class="grow">{running ? t.inbox.when[delivery] : t.inbox.idle}</small>
      <button type="submit" class="primary">
        {t.inbox.send}
      </button>
    </div>
  );
  return (
    <Form class="padded stack" action={action} onSubmit={send} buttons={buttons}>
      <TextArea
        label={t.inbox.message}
        labelHidden
        name="text"
        rows={2}
        required
        placeholder={t.inbox.example}
        draft={draft}
      />
    </Form>
  );
}

/** `crypto.randomUUID` is missing on a plain HTTP page that is not on loopback. */
function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("");
}
