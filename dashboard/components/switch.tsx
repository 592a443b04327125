import { useId, useRef, useState } from "preact/hooks";
import { call, useAction, useResource } from "../api.ts";

export function Switch(props: { label: string; about: string; on: boolean; onChange(on: boolean): void }) {
  const id = useId();
  return (
    <div class="setting">
      <div>
        <label for={id}>{props.label}</label>
        <p id={`${id}-about`} class="muted">
          {props.about}
        </p>
      </div>
      <button
        type="button"
        role="switch"
        id={id}
        aria-checked={props.on}
        aria-describedby={`${id}-about`}
        onClick={() => props.onChange(!props.on)}
      />
    </div>
  );
}

/** Settings that are saved as they are flipped. Only the flipped one is sent, so a stale page undoes no other. */
export function useSettings<Settings>(path: string) {
  const resource = useResource<Settings>(path, 5_000);
  const action = useAction();
  const [unsaved, setUnsaved] = useState<Partial<Settings>>({});
  const flips = useRef(0);
  async function save(change: Partial<Settings> | null) {
    const flip = ++flips.current;
    setUnsaved((earlier) => (change === null ? {} : { ...earlier, ...change }));
    await action.run(() => call("PUT", path, change).finally(resource.reload));
    if (flip === flips.current) setUnsaved({});
  }
  return { resource, action, unsaved, save };
}
