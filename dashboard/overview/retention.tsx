import type { Retention } from "../../src/config/schema.ts";
import { call, useAction, useResource } from "../api.ts";
import { Card } from "../components/frame.tsx";
import { Alert, Loaded } from "../components/notices.tsx";
import { t } from "../text/index.ts";

const PATH = "native-reasoning-retention";
const SWITCHES = ["modelSwitch", "accountSwitch"] as const;

export function RetentionPanel() {
  const retention = useResource<Retention>(PATH, 5_000);
  const action = useAction();
  // Only the switch that was flipped is sent, so a stale page cannot undo a change to the other.
  const save = (change: Partial<Retention> | null) =>
    action.run(() => call("PUT", PATH, change).then(retention.reload));
  const reset = (
    <button type="button" onClick={() => save(null)}>
      {t.retention.reset}
    </button>
  );
  return (
    <Card title={t.retention.title} actions={reset}>
      <div class="padded stack" aria-busy={action.busy}>
        <p class="muted">{t.retention.about}</p>
        <Loaded resource={retention}>
          {(current) => (
            <>
              {SWITCHES.map((name) => (
                <div key={name} class="setting">
                  <div>
                    <label for={name}>{t.retention[name].label}</label>
                    <p id={`${name}-permits`} class="muted">
                      {t.retention[name].permits}
                    </p>
                  </div>
                  <button
                    type="button"
                    role="switch"
                    id={name}
                    aria-checked={current[name]}
                    aria-describedby={`${name}-permits`}
                    onClick={() => save({ [name]: !current[name] })}
                  />
                </div>
              ))}
              <p class="notice" role="status">
                {t.retention.effect[effectOf(current)]}
              </p>
            </>
          )}
        </Loaded>
        <Alert message={action.error} />
        <small>{t.retention.limits}</small>
      </div>
    </Card>
  );
}

function effectOf({ modelSwitch, accountSwitch }: Retention): keyof typeof t.retention.effect {
  if (modelSwitch) return accountSwitch ? "both" : "model";
  return accountSwitch ? "account" : "neither";
}
