import { useState } from "preact/hooks";
import type { Passage } from "../../src/store/records/capture.ts";
import { Bytes, Fold } from "../components/fold.tsx";
import { Badge } from "../components/notices.tsx";
import { t } from "../text/index.ts";
import { Edit, passageName } from "./difference.tsx";

const SECTIONS = ["settings", "tools", "instructions", "history"] as const;
const TONES = { added: "info", stripped: "warn", repaired: "good" } as const;
const PREVIEW = 200;
/** So many of a section's last passages are listed at first, beside those that the gateway changed. */
const LATEST = 30;

/** A request as people read it, with what the gateway added, stripped or repaired marked. */
export function Conversation({ passages }: { passages: readonly Passage[] }) {
  return (
    <>
      {SECTIONS.map((name) => (
        <Section
          key={name}
          title={t.capture.sections[name]}
          passages={passages.filter(({ section }) => section === name)}
        />
      ))}
    </>
  );
}

function Section({ title, passages }: { title: string; passages: readonly Passage[] }) {
  const [all, setAll] = useState(false);
  const listed = [...passages.entries()].filter(([at, { mark }]) => all || mark || at >= passages.length - LATEST);
  if (passages.length === 0) return null;
  return (
    <section class="passages" aria-label={title}>
      <h3>{title}</h3>
      {listed.length < passages.length && (
        <button type="button" class="link" onClick={() => setAll(true)}>
          {t.capture.earlier(passages.length - listed.length)}
        </button>
      )}
      {listed.map(([at, passage]) => (
        <PassageLine key={at} passage={passage} />
      ))}
    </section>
  );
}

function PassageLine({ passage }: { passage: Passage }) {
  const { text, mark, before } = passage;
  const summary = (
    <>
      <span class="name">{passageName(passage)}</span>
      {mark && <Badge tone={TONES[mark]}>{t.capture.marks[mark]}</Badge>}
      <span class="clipped muted">{text.slice(0, PREVIEW)}</span>
    </>
  );
  return (
    <Fold class={mark} summary={summary} open={before !== undefined}>
      {() => (before === undefined ? <Bytes text={text} /> : <Edit before={before} after={text} />)}
    </Fold>
  );
}
