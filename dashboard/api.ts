import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { storedToken, storeToken } from "./session.ts";
import { t } from "./text/index.ts";

const TIMEOUT_MS = 30_000;

/** Rejects with the gateway's own message. A refused token ends the session. */
export async function call<Reply>(method: string, path: string, body?: unknown, token = storedToken()): Promise<Reply> {
  const reply = await fetch(`api/${path}`, {
    method,
    headers: { authorization: `Bearer ${token}`, ...(body !== undefined && { "content-type": "application/json" }) },
    body: body === undefined ? undefined : JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error(t.common.unreachable);
  });
  const json = await reply.json().catch(() => undefined);
  if (reply.ok) return json;
  if (reply.status === 401 && token === storedToken()) storeToken(null);
  throw new Error(reply.status === 401 ? t.signIn.refused : (json?.error?.message ?? `HTTP ${reply.status}`));
}

const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export interface Resource<Data> {
  /** The last good reply, which stays while a later one fails. */
  readonly data?: Data;
  readonly error?: string;
  reload(): Promise<void>;
}

/** Reads `path`, and again every `everyMs` while the tab can be seen. A new `key` drops what was read before. */
export function useResource<Data>(path: string, everyMs?: number, key = path): Resource<Data> {
  const [state, setState] = useState<{ key: string; data?: Data; error?: string }>({ key });
  const latest = useRef(0);

  const reload = useCallback(async () => {
    const request = ++latest.current;
    const result = await call<Data>("GET", path).then(
      (data) => ({ data, error: undefined }),
      (error) => ({ error: messageOf(error) }),
    );
    if (request === latest.current) setState((old) => ({ ...(old.key === key && old), key, ...result }));
  }, [path, key]);

  useEffect(() => {
    let reading = false;
    const read = async () => {
      if (reading) return;
      reading = true;
      await reload();
      reading = false;
    };
    const poll = () => document.hidden || read();
    read();
    if (everyMs === undefined) return;
    const timer = setInterval(poll, everyMs);
    document.addEventListener("visibilitychange", poll);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", poll);
    };
  }, [reload, everyMs]);

  return state.key === key ? { ...state, reload } : { reload };
}

export interface Action {
  readonly busy: boolean;
  readonly error?: string;
  /** Does nothing while the last piece of work is still under way. */
  run(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });
  const running = useRef(false);
  async function run(work: () => Promise<unknown>) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const error = await work().then(() => undefined, messageOf);
    running.current = false;
    setState({ busy: false, error });
  }
  return { ...state, run };
}
