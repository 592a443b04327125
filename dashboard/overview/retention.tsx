import type { Retention } from "../../src/config/schema.ts";
import { Card } from "../components/frame.tsx";
import { Alert, Loaded } from "../components/notices.tsx";
import { Switch, useSettings } from "../components/switch.tsx";
import { t } from "../text/index.ts";

const SWITCHES = ["modelSwitch", "accountSwitch"] as const;

export function RetentionPanel() {
  const { resource, action, unsaved, save } = useSettings<Retention>("native-reasoning-retention");
  const reset = (
    <button type="button" onClick={() => save(null)}>
      {t.retention.reset}
    </button>
  );
  return (
    <Card title={t.retention.title} actions={reset}>
      <div class="padded stack" aria-busy={action.busy}>
        <p class="muted">{t.retention.about}</p>
        <Loaded resource={resource}>
          {(saved) => (
            <>
              {SWITCHES.map((name) => (
                <Switch
                  key={name}
                  label={t.retention[name].label}
                  about={t.retention[name].permits}
                  on={unsaved[name] ?? saved[name]}
                  onChange={(on) => save({ [name]: on })}
                />
              ))}
              <p class="notice" role="status">
                {t.retention.effect[effectOf(saved)]}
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
