import type { Memory } from "../../src/store/records/memory.ts";
import type { Note } from "../../src/store/records/notes.ts";
import { call, Problem, useAction, useResource } from "../api.ts";
import { ConfirmButton } from "../components/dialog.tsx";
import { Fold } from "../components/fold.tsx";
import { Field, Form, type Submit, TextArea, useDraft } from "../components/form.tsx";
import { Card } from "../components/frame.tsx";
import { Filter, Pager, useOffset } from "../components/list.tsx";
import { ProjectName, useProjects } from "../components/names.tsx";
import { Alert, Badge, Loaded, Prose, When } from "../components/notices.tsx";
import { whole } from "../format.ts";
import { linkTo, useRoute } from "../route.ts";
import { t } from "../text/index.ts";
import { useMemoryPath } from "./path.ts";

const PAGE_SIZE = 30;
const TONES = { pinned: "good", proposed: "warn", distilled: "plain" } as const;

export function Notes() {
  const { project, kind } = useRoute().query;
  const path = useMemoryPath();
  const offset = useOffset();
  const list = useResource<{ notes: Note[] }>(path("notes", { project, kind, offset, limit: PAGE_SIZE + 1 }));
  const kinds = <Filter name="kind" label={t.notes.kind} all={t.notes.anyKind} options={t.notes.kinds} />;
  return (
    <>
      <Card title={t.notes.title} actions={kinds}>
        <PinBox project={project} onChange={list.reload} />
        <Loaded resource={list}>
          {({ notes }) => (
            <>
              <ul class="list ruled">
                {notes.length === 0 && (
                  <li class="muted">
                    <Prose text={t.notes.none} />
                  </li>
                )}
                {notes.slice(0, PAGE_SIZE).map((note) => (
                  <NoteItem key={note.id} note={note} onChange={list.reload} />
                ))}
              </ul>
              <Pager next={notes.length > PAGE_SIZE ? offset + PAGE_SIZE : undefined} />
            </>
          )}
        </Loaded>
      </Card>
      {/* The brief is made of the notes, so it is read again whenever they differ. */}
      {project && list.data && (
        <Brief key={list.data.notes.map(({ id, kind }) => id + kind).join()} project={project} />
      )}
    </>
  );
}

function PinBox({ project, onChange }: { project: string | undefined; onChange(): Promise<void> }) {
  const path = useMemoryPath()("notes");
  const draft = useDraft(path);
  const action = useAction();
  const projects = useProjects().filter(Boolean);
  const pin: Submit = async (field) => {
    await call("POST", path, { project: project ?? field("project"), text: field("text") }).catch((error: Problem) => {
      throw error.code === "unanswered" ? error : new Problem(error.message, "text");
    });
    draft.sent(field("text"));
    await onChange();
  };
  const buttons = (
    <div class="row end">
      <small class="grow">{t.notes.pinHint}</small>
      <button type="submit" class="primary">
        {t.notes.pin}
      </button>
    </div>
  );
  return (
    <Form class="padded stack" action={action} onSubmit={pin} buttons={buttons}>
      <TextArea
        label={t.notes.text}
        labelHidden
        name="text"
        rows={2}
        required
        placeholder={t.notes.example}
        draft={draft}
      />
      {project === undefined && <Field label={t.notes.project} name="project" suggestions={projects} required />}
    </Form>
  );
}

function NoteItem({ note, onChange }: { note: Note; onChange(): Promise<void> }) {
  const { id, kind, topic, priority, speaker, project, thread, sources } = note;
  const { query } = useRoute();
  const path = useMemoryPath();
  const action = useAction();
  return (
    <li class="hit">
      <div class="stack tight grow">
        <p class="verbatim">{note.text}</p>
        <div class="row muted">
          <Badge tone={TONES[kind]}>{t.notes.kinds[kind]}</Badge>
          {topic && <Badge>{t.notes.topics[topic]}</Badge>}
          {kind === "distilled" && <span>{t.notes.priorities[priority]}</span>}
          {kind !== "pinned" && <span>{t.notes.speakers[speaker]}</span>}
          {query.project === undefined && <ProjectName project={project} />}
          {thread && <a href={linkTo("memory", { thread, tenant: query.tenant })}>{thread}</a>}
          <When at={note.at} />
        </div>
        {sources.length > 0 && <Fold summary={t.notes.sources(sources.length)}>{() => <Sources id={id} />}</Fold>}
        <Alert message={action.error} />
      </div>
      {kind !== "pinned" && (
        <button
          type="button"
          onClick={() => action.run(() => call("POST", path(`notes/${id}/confirm`)).then(onChange))}
        >
          {t.notes.pin}
        </button>
      )}
      <ConfirmButton
        label={t.common.delete}
        title={t.notes.deleteTitle}
        warning={t.notes.deleteWarning}
        onConfirm={() => call("DELETE", path(`notes/${id}`)).then(onChange)}
      />
    </li>
  );
}

function Sources({ id }: { id: string }) {
  const note = useResource<{ memories: Memory[] }>(useMemoryPath()(`notes/${id}`));
  return (
    <Loaded resource={note}>
      {({ memories }) => memories.map(({ id, role, text }) => <pre key={id}>{`${t.memory.roles[role]}: ${text}`}</pre>)}
    </Loaded>
  );
}

function Brief({ project }: { project: string }) {
  const brief = useResource<{ text: string; tokens: number; enabled: boolean }>(useMemoryPath()("brief", { project }));
  return (
    <Card title={t.notes.brief}>
      <Loaded resource={brief}>
        {({ text, tokens, enabled }) => (
          <div class="padded stack">
            <p class="muted">
              <Prose text={!enabled ? t.notes.briefOff : text ? t.notes.briefOn(whole(tokens)) : t.notes.briefEmpty} />
            </p>
            {text && <pre>{text}</pre>}
          </div>
        )}
      </Loaded>
    </Card>
  );
}
