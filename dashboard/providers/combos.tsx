import type { ComboView as Combo, ComboList } from "../../src/server/api/combos.ts";
import { call, useResource } from "../api.ts";
import { ConfirmButton, DialogButton, Field, type Submit } from "../components/form.tsx";
import { Card } from "../components/frame.tsx";
import { Empty, Loaded } from "../components/notices.tsx";
import { t } from "../text/index.ts";

type Target = Combo["targets"][number];

const pathOf = (name: string) => `combos/${encodeURIComponent(name)}`;
const lineOf = ({ model, weight }: Target) => (weight === 1 ? model : `${model} ${weight}`);

function targetOf(line: string): string | Target {
  const [model = "", weight, ...rest] = line.trim().split(/\s+/);
  if (weight === undefined) return model;
  if (rest.length > 0 || !(Number(weight) > 0)) throw new Error(t.combos.badTarget(line));
  return { model, weight: Number(weight) };
}

export function Combos() {
  const list = useResource<ComboList>("combos", 5_000);
  const names = list.data?.combos.map(({ name }) => name) ?? [];
  return (
    <Card title={t.combos.title} actions={<ComboEditor taken={names} onChange={list.reload} />}>
      <Loaded resource={list}>
        {({ combos }) => (
          <>
            {combos.length === 0 && <Empty title={t.combos.none} next={t.combos.addOne} />}
            <ul class="list">
              {combos.map((combo) => (
                <ComboItem key={combo.name} combo={combo} onChange={list.reload} />
              ))}
            </ul>
          </>
        )}
      </Loaded>
    </Card>
  );
}

function ComboItem({ combo, onChange }: { combo: Combo; onChange(): Promise<void> }) {
  const { name, strategy, targets } = combo;
  const described = targets.map(({ model, weight }) => (weight === 1 ? model : `${model} × ${weight}`));
  return (
    <li class="row">
      <div class="stack tight grow">
        <div class="row">
          <span class="name">{name}</span>
          <span class="muted">{t.combos.strategies[strategy]}</span>
        </div>
        <small class="id">{described.join(strategy === "failover" ? " → " : ", ")}</small>
      </div>
      <ComboEditor combo={combo} taken={[]} onChange={onChange} />
      <ConfirmButton
        label={t.common.delete}
        title={t.common.deleteNamed(name)}
        warning={t.combos.deleteWarning}
        onConfirm={() => call("DELETE", pathOf(name)).then(onChange)}
      />
    </li>
  );
}

function ComboEditor({ combo, taken, onChange }: { combo?: Combo; taken: string[]; onChange(): Promise<void> }) {
  const save: Submit = async (field) => {
    const name = field("name");
    if (taken.includes(name)) throw new Error(t.common.nameTaken(name));
    const lines = field("targets")
      .split("\n")
      .filter((line) => line.trim() !== "");
    await call("PUT", pathOf(name), { strategy: field("strategy"), targets: lines.map(targetOf) });
    await onChange();
  };
  return (
    <DialogButton
      label={combo ? t.common.edit : t.combos.add}
      look={combo ? undefined : "primary"}
      title={combo ? t.common.editNamed(combo.name) : t.combos.add}
      submit={t.common.save}
      onSubmit={save}
    >
      <div class="pair">
        <Field label={t.common.name} name="name" defaultValue={combo?.name} readOnly={!!combo} required />
        <label class="field">
          {t.combos.strategy}
          <select name="strategy">
            {Object.entries(t.combos.strategies).map(([strategy, label]) => (
              <option key={strategy} value={strategy} selected={strategy === combo?.strategy}>
                {label}
              </option>
            ))}
          </select>
        </label>
      </div>
      <label class="field">
        {t.combos.targets}
        <textarea
          name="targets"
          rows={4}
          required
          spellcheck={false}
          placeholder={"openai/gpt-5.5\ngoogle/gemini-3-pro-preview"}
          defaultValue={combo?.targets.map(lineOf).join("\n")}
        />
        <small>{t.combos.targetsHint}</small>
      </label>
    </DialogButton>
  );
}
