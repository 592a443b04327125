import type { RouteName } from "../../src/config/schema.ts";
import type { ComboList } from "../../src/server/api/combos.ts";
import { call, type Resource } from "../api.ts";
import { type Closing, ConfirmButton, Dialog, DialogButton, useOpened } from "../components/dialog.tsx";
import { Field, type Submit } from "../components/form.tsx";
import { Card } from "../components/frame.tsx";
import { Loaded } from "../components/notices.tsx";
import { useModelChoices, useObstacle } from "../providers/models.ts";
import { atField, readName } from "../providers/typed.ts";
import { t } from "../text/index.ts";

export const ROUTES = Object.keys(t.routing.routes) as RouteName[];

const readNames = () => call<ComboList>("GET", "combos");
const aliasPath = (name: string) => `aliases/${encodeURIComponent(name)}`;

type Editing = Closing & { model: string | undefined; onChange(): Promise<void> };

export function Routes({ list }: { list: Resource<ComboList> }) {
  return (
    <Card title={t.routing.routesTitle}>
      <Loaded resource={list}>
        {({ routes }) => (
          <ul class="list">
            {ROUTES.map((name) => (
              <li key={name} class="row">
                <div class="stack tight grow">
                  <div class="row">
                    <span class="name">{name}</span>
                    <span class={routes[name] ? "id" : "muted"}>{routes[name] ?? t.routing.unset}</span>
                  </div>
                  <small>{t.routing.routes[name]}</small>
                </div>
                <DialogButton label={t.common.edit} about={t.common.editNamed(name)}>
                  {(closing) => <RouteEditor {...closing} name={name} model={routes[name]} onChange={list.reload} />}
                </DialogButton>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      <p class="footnote">{t.routing.spend}</p>
    </Card>
  );
}

function RouteEditor({ name, onChange, onClose, ...props }: Editing & { name: RouteName }) {
  const [model, checkUnchanged] = useOpened(props.model, async () => (await readNames()).routes[name]);
  const models = useModelChoices();
  const save: Submit = async (field) => {
    const body = field("model") ? { model: models.check(field("model"), "model") } : undefined;
    await checkUnchanged();
    await call(body ? "PUT" : "DELETE", `routes/${name}`, body).catch(atField(() => "model"));
    await onChange();
  };
  return (
    <Dialog title={t.common.editNamed(name)} submit={t.common.save} onSubmit={save} onClose={onClose}>
      <p class="muted">{t.routing.routes[name]}</p>
      <Field
        label={t.routing.model}
        name="model"
        defaultValue={model}
        suggestions={models.suggestions}
        hint={`${t.routing.modelHint} ${t.routing.emptyUnsets}`}
      />
    </Dialog>
  );
}

export function Aliases({ list }: { list: Resource<ComboList> }) {
  const obstacleTo = useObstacle(list.data);
  const add = (
    <DialogButton label={t.routing.addAlias}>
      {(closing) => <AliasEditor {...closing} model={undefined} onChange={list.reload} />}
    </DialogButton>
  );
  return (
    <Card title={t.routing.aliases} actions={add}>
      <Loaded resource={list}>
        {(names) => (
          <ul class="list">
            {Object.keys(names.aliases).length === 0 && <li class="muted">{t.routing.noAliases}</li>}
            {Object.entries(names.aliases).map(([name, model]) => (
              <li key={name} class="row">
                <div class="row grow">
                  <span class="name">{name}</span>
                  <span class="id">→ {model}</span>
                </div>
                <DialogButton label={t.common.edit} about={t.common.editNamed(name)}>
                  {(closing) => <AliasEditor {...closing} name={name} model={model} onChange={list.reload} />}
                </DialogButton>
                <ConfirmButton
                  label={t.common.delete}
                  title={t.common.deleteNamed(name)}
                  warning={t.combos.deleteWarning}
                  obstacle={obstacleTo((other) => other === name)}
                  onConfirm={() => call("DELETE", aliasPath(name)).then(list.reload)}
                />
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

function AliasEditor({ name, onChange, onClose, ...props }: Editing & { name?: string }) {
  const [model, checkUnchanged] = useOpened(props.model, async () => name && (await readNames()).aliases[name]);
  const models = useModelChoices();
  const save: Submit = async (field) => {
    const { combos, aliases } = await readNames();
    const alias = name ?? readName(field("name"), [...combos.map((combo) => combo.name), ...Object.keys(aliases)]);
    const body = { model: models.check(field("model"), "model") };
    await checkUnchanged();
    await call("PUT", aliasPath(alias), body).catch(atField(() => "model"));
    await onChange();
  };
  const title = name ? t.common.editNamed(name) : t.routing.addAlias;
  return (
    <Dialog title={title} submit={t.common.save} onSubmit={save} onClose={onClose}>
      <Field label={t.common.name} name="name" defaultValue={name} readOnly={!!name} required />
      <Field
        label={t.routing.model}
        name="model"
        defaultValue={model}
        suggestions={models.suggestions}
        hint={t.routing.modelHint}
        required
      />
    </Dialog>
  );
}
