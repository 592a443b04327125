import type { ComboView as Combo, ComboList } from "../../src/server/api/combos.ts";
import { call, Problem, type Resource } from "../api.ts";
import { type Closing, ConfirmButton, Dialog, DialogButton, useOpened } from "../components/dialog.tsx";
import { Checkbox, Field, Options, Select, type Submit, TextArea } from "../components/form.tsx";
import { Card } from "../components/frame.tsx";
import { Badge, Empty, Loaded } from "../components/notices.tsx";
import { t } from "../text/index.ts";
import { useModelChoices, useObstacle } from "./models.ts";
import { atField, readName, words } from "./typed.ts";

type Target = Combo["targets"][number];

const pathOf = (name: string) => `combos/${encodeURIComponent(name)}`;
const lineOf = ({ model, weight }: Target) => (weight === 1 ? model : `${model} ${weight}`);
const readCombos = () => call<ComboList>("GET", "combos");

/** A number that follows a model on its line is its weight. */
function targetsOf(line: string): Target[] {
  const targets: { model: string; weight?: number }[] = [];
  for (const word of words(line).filter((word) => word !== "×")) {
    const last = targets.at(-1);
    if (last === undefined || Number.isNaN(Number(word))) targets.push({ model: word });
    else if (last.weight === undefined && Number(word) > 0) last.weight = Number(word);
    else throw new Problem(t.combos.badTarget(line), "targets");
  }
  return targets.map(({ model, weight = 1 }) => ({ model, weight }));
}

export function Combos({ list }: { list: Resource<ComboList> }) {
  const obstacleTo = useObstacle(list.data);
  const add = (
    <DialogButton label={t.combos.add} look="primary">
      {(closing) => <ComboEditor {...closing} onChange={list.reload} />}
    </DialogButton>
  );
  return (
    <Card title={t.combos.title} actions={add}>
      <Loaded resource={list}>
        {(names) => (
          <>
            {names.combos.length === 0 && <Empty title={t.combos.none} next={t.combos.addOne} />}
            <ul class="list">
              {names.combos.map((combo) => (
                <ComboItem
                  key={combo.name}
                  combo={combo}
                  obstacle={obstacleTo((model) => model === combo.name)}
                  onChange={list.reload}
                />
              ))}
            </ul>
          </>
        )}
      </Loaded>
    </Card>
  );
}

function ComboItem({ combo, obstacle, onChange }: { combo: Combo; obstacle?: string; onChange(): Promise<void> }) {
  const { name, strategy, targets } = combo;
  const described = targets.map(({ model, weight }) => (weight === 1 ? model : `${model} × ${weight}`));
  return (
    <li class="row">
      <div class="stack tight grow">
        <div class="row">
          <span class="name">{name}</span>
          <span class="muted">{t.combos.strategies[strategy]}</span>
          {combo.return && <Badge>{t.combos.returns}</Badge>}
        </div>
        <small class="id">{described.join(strategy === "failover" ? " → " : ", ")}</small>
      </div>
      <DialogButton label={t.common.edit} about={t.common.editNamed(name)}>
        {(closing) => <ComboEditor {...closing} combo={combo} onChange={onChange} />}
      </DialogButton>
      <ConfirmButton
        label={t.common.delete}
        title={t.common.deleteNamed(name)}
        warning={t.combos.deleteWarning}
        obstacle={obstacle}
        onConfirm={() => call("DELETE", pathOf(name)).then(onChange)}
      />
    </li>
  );
}

function ComboEditor(props: Closing & { combo?: Combo; onChange(): Promise<void> }) {
  const [combo, checkUnchanged] = useOpened(props.combo, async () =>
    (await readCombos()).combos.find(({ name }) => name === props.combo?.name),
  );
  const models = useModelChoices();
  const save: Submit = async (field) => {
    const { combos, aliases } = await readCombos();
    const name = readName(field("name"), combo ? [] : [...combos.map(({ name }) => name), ...Object.keys(aliases)]);
    const targets = field("targets")
      .split("\n")
      .flatMap((line) => combo?.targets.find((target) => lineOf(target) === line) ?? targetsOf(line));
    for (const { model } of targets) models.check(model, "targets");
    await checkUnchanged();
    await call("PUT", pathOf(name), {
      strategy: field("strategy"),
      targets: targets.map((target) => (target.weight === 1 ? target.model : target)),
      return: field("return") ? true : undefined,
    }).catch(atField((path) => (path.includes(".targets") ? "targets" : undefined)));
    await props.onChange();
  };
  return (
    <Dialog
      title={combo ? t.common.editNamed(combo.name) : t.combos.add}
      submit={t.common.save}
      onSubmit={save}
      onClose={props.onClose}
    >
      <div class="pair">
        <Field label={t.common.name} name="name" defaultValue={combo?.name} readOnly={!!combo} required />
        <Select label={t.combos.strategy} name="strategy" value={combo?.strategy ?? "failover"}>
          <Options of={t.combos.strategies} />
        </Select>
      </div>
      <TextArea
        label={t.combos.targets}
        name="targets"
        rows={4}
        required
        placeholder={"openai/gpt-5.5\ngoogle/gemini-3.1-pro-preview"}
        defaultValue={combo?.targets.map(lineOf).join("\n")}
        hint={t.combos.targetsHint}
      />
      <Checkbox label={t.combos.return} name="return" ticked={combo?.return} />
    </Dialog>
  );
}
