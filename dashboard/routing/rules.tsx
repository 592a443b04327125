import { useState } from "preact/hooks";
import type { ProjectView } from "../../src/server/api/projects.ts";
import { call, Problem, useResource } from "../api.ts";
import { type Closing, ConfirmButton, Dialog, DialogButton, useOpened } from "../components/dialog.tsx";
import { Field, type Fields, Options, Select, type Submit, TextArea } from "../components/form.tsx";
import { Card } from "../components/frame.tsx";
import { ProjectName, useProjects } from "../components/names.tsx";
import { Badge, Empty, Loaded } from "../components/notices.tsx";
import { dotted } from "../format.ts";
import { useModelChoices } from "../providers/models.ts";
import { atField, readName, words } from "../providers/typed.ts";
import { linkTo, queryString } from "../route.ts";
import { t } from "../text/index.ts";
import { ROUTES } from "./names.tsx";

type RuleList = { projects: ProjectView[] };

const pathOf = (name: string) => `projects/${encodeURIComponent(name)}`;
const readRules = async () => (await call<RuleList>("GET", "projects")).projects;

export function Rules() {
  const list = useResource<RuleList>("projects", 3_000);
  const add = (
    <DialogButton label={t.rules.add} look="primary">
      {(closing) => <RuleEditor {...closing} onChange={list.reload} />}
    </DialogButton>
  );
  return (
    <Card title={t.rules.title} actions={add}>
      <Loaded resource={list}>
        {({ projects }) => (
          <>
            {projects.length === 0 && <Empty title={t.rules.none} next={t.rules.addOne} />}
            <ul class="list">
              {projects.map((rule) => (
                <li key={rule.name} class="row">
                  <Rule rule={rule} />
                  <DialogButton label={t.common.edit} about={t.common.editNamed(rule.name)}>
                    {(closing) => <RuleEditor {...closing} rule={rule} onChange={list.reload} />}
                  </DialogButton>
                  <ConfirmButton
                    label={t.common.delete}
                    title={t.rules.deleteTitle(rule.name)}
                    warning={t.rules.deleteWarning}
                    onConfirm={() => call("DELETE", pathOf(rule.name)).then(list.reload)}
                  />
                </li>
              ))}
            </ul>
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Rule({ rule: { name, allow, memory, routes } }: { rule: ProjectView }) {
  const allowed =
    allow === undefined ? t.rules.anyTarget : allow.length ? t.rules.only(allow.join(", ")) : t.rules.noTarget;
  return (
    <div class="stack tight grow">
      <div class="row">
        <ProjectName project={name} />
        {memory === "private" && <Badge tone="info">{t.rules.private}</Badge>}
      </div>
      <small>{dotted(allowed, ...Object.entries(routes).map(([route, model]) => `${route} → ${model}`))}</small>
    </div>
  );
}

/** Absent where no rule holds. */
export function RulesInForce({ project }: { project: string }) {
  const rules = useResource<RuleList>(`projects${queryString({ at: project })}`, 5_000).data?.projects ?? [];
  if (rules.length === 0) return null;
  return (
    <Card title={t.rules.inForce} actions={<a href={linkTo("routing")}>{t.providers.manage}</a>}>
      <ul class="list">
        {rules.map((rule) => (
          <li key={rule.name}>
            <Rule rule={rule} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** An empty field must never widen a rule by itself, so "any target" is a choice of its own. */
function allowOf(field: Fields): string[] | undefined {
  if (field("reach") !== "listed") return field("reach") === "any" ? undefined : [];
  const patterns = words(field("allow")).map((pattern) => pattern.replace(/^(["'])(.*)\1$/, "$2"));
  if (patterns.length === 0) throw new Problem(t.common.required, "allow");
  return patterns;
}

function RuleEditor(props: Closing & { rule?: ProjectView; onChange(): Promise<void> }) {
  const [rule, checkUnchanged] = useOpened(props.rule, async () =>
    (await readRules()).find(({ name }) => name === props.rule?.name),
  );
  const [reach, setReach] = useState<string>(
    rule && !rule.allow ? "any" : rule?.allow?.length === 0 ? "none" : "listed",
  );
  const models = useModelChoices();
  const projects = useProjects().filter(Boolean);
  const save: Submit = async (field) => {
    const taken = (await readRules()).map(({ name }) => name);
    const name = rule?.name ?? readName(field("name"), taken, /^(?!\.\.?[\\/])[^*]+$/, t.rules.badName);
    const routes = ROUTES.filter(field).map((route) => [route, models.check(field(route), route)]);
    const body = { allow: allowOf(field), memory: field("memory"), routes: Object.fromEntries(routes) };
    // A pattern with a typo would allow nothing.
    for (const pattern of body.allow ?? []) {
      if (/^[^*]+\//.test(pattern) && !rule?.allow?.includes(pattern)) models.check(pattern, "allow");
    }
    await checkUnchanged();
    await call("PUT", pathOf(name), body).catch(
      atField((path) => /\.(allow|memory|(?<=routes\.)\w+)(\[\d+])?$/.exec(path)?.[1] ?? "name"),
    );
    await props.onChange();
  };
  return (
    <Dialog
      title={rule ? t.common.editNamed(rule.name) : t.rules.add}
      submit={t.common.save}
      onSubmit={save}
      onClose={props.onClose}
    >
      <Field
        label={t.rules.name}
        name="name"
        defaultValue={rule?.name}
        readOnly={!!rule}
        suggestions={projects}
        hint={t.rules.nameHint}
        required
      />
      <div class="pair">
        <Select label={t.rules.reach} name="reach" value={reach} onChange={setReach}>
          <Options of={t.rules.reaches} />
        </Select>
        <Select label={t.rules.memory} name="memory" value={rule?.memory ?? "shared"}>
          <Options of={t.rules.memories} />
        </Select>
      </div>
      <div hidden={reach !== "listed"}>
        <TextArea
          label={t.rules.allow}
          name="allow"
          rows={3}
          placeholder={"anthropic/*\nlocal/*"}
          defaultValue={rule?.allow?.join("\n")}
          hint={t.rules.allowHint}
        />
      </div>
      <fieldset class="pair">
        <legend>{t.rules.routes}</legend>
        {ROUTES.map((route) => (
          <Field
            key={route}
            label={route}
            name={route}
            defaultValue={rule?.routes[route]}
            suggestions={models.suggestions}
          />
        ))}
      </fieldset>
    </Dialog>
  );
}
