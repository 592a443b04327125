import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { forgetWhatWasShown, useRoute } from "./route.ts";
import { endSession, storedToken } from "./session.ts";
import { t } from "./text/index.ts";

const TIMEOUT_MS = 30_000;
const CONNECTION = "connection-changed";

/** Something to tell the user. With `field`, a form shows it at the input of that name. */
export class Problem extends Error {
  readonly field: string | undefined;
  readonly code: string | undefined;

  constructor(message: string, field?: string, code?: string) {
    super(message);
    this.field = field;
    this.code = code;
  }
}

const problemOf = (error: unknown) => (error instanceof Problem ? error : new Problem(String(error)));

let lostAt: number | undefined;

function noteConnection(answered: boolean): void {
  if (answered === (lostAt === undefined)) return;
  lostAt = answered ? undefined : Date.now();
  dispatchEvent(new Event(CONNECTION));
}

/** Since when the gateway has not answered, if it has not. */
export function useOutage(): number | undefined {
  const [since, setSince] = useState(lostAt);
  useEffect(() => {
    const update = () => setSince(lostAt);
    update();
    addEventListener(CONNECTION, update);
    return () => removeEventListener(CONNECTION, update);
  }, []);
  return since;
}

/** Rejects with a `Problem` in the gateway's own words. A refused token ends the session. */
export async function call<Reply>(
  method: string,
  path: string,
  body?: unknown,
  { token = storedToken(), timeoutMs = TIMEOUT_MS } = {},
): Promise<Reply> {
  const reply = await fetch(`api/${path}`, {
    method,
    headers: { authorization: `Bearer ${token}`, ...(body !== undefined && { "content-type": "application/json" }) },
    body: body === undefined ? undefined : JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(timeoutMs),
  }).catch(() => undefined);
  const json = await reply?.json().catch(() => undefined);
  // A reverse proxy answers for a gateway that is down, but not in JSON.
  const answered = reply !== undefined && (json !== undefined || (reply.status > 200 && reply.status < 500));
  if (method === "GET") noteConnection(answered);
  if (!answered) throw new Problem(t.common.unanswered, undefined, "unanswered");
  if (method === "DELETE") forgetWhatWasShown();
  if (reply.ok) return json;
  if (reply.status === 401 && token === storedToken()) endSession();
  const { message = `HTTP ${reply.status}`, param, code, type } = json?.error ?? {};
  throw new Problem(reply.status === 401 ? t.signIn.refused : message, param, code ?? type);
}

export interface Resource<Data> {
  /** The last good reply, which stays while the gateway does not answer. */
  readonly data?: Data;
  readonly error?: Problem;
  reload(): Promise<void>;
}

/** Reads `path`, again every `everyMs` while the tab can be seen, and whenever the gateway comes back. */
export function useResource<Data>(path: string, everyMs?: number): Resource<Data> {
  const { shown } = useRoute().place;
  const [state, setState] = useState<{ path?: string; data?: Data; error?: Problem }>({});
  const latest = useRef(0);
  const known = useRef<Data | undefined>(undefined);

  const reload = useCallback(async () => {
    const request = ++latest.current;
    const result = await call<Data>("GET", path).then(
      (data) => ({ data }),
      (error: Problem) => ({ data: error.code === "not_found" ? undefined : known.current, error }),
    );
    if (request === latest.current) setState({ path, ...result });
  }, [path]);

  useEffect(() => {
    let reading = false;
    const read = async () => {
      if (reading) return;
      reading = true;
      await reload();
      reading = false;
    };
    const poll = () => document.hidden || everyMs === undefined || read();
    const reconnect = () => lostAt === undefined && read();
    read();
    const timer = everyMs && setInterval(poll, everyMs);
    document.addEventListener("visibilitychange", poll);
    addEventListener(CONNECTION, reconnect);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", poll);
      removeEventListener(CONNECTION, reconnect);
    };
  }, [reload, everyMs]);

  const current = state.path === path ? state : { data: shown.get(path) as Data | undefined };
  known.current = current.data;
  shown.set(path, current.data);
  return { ...current, reload };
}

export interface Action {
  readonly busy: boolean;
  readonly error?: Problem;
  /** Each piece of work waits for the one before, so that none is dropped or overtaken. */
  run(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const [state, setState] = useState<{ waiting: number; error?: Problem }>({ waiting: 0 });
  const queue = useRef(Promise.resolve());
  function run(work: () => Promise<unknown>) {
    setState(({ waiting }) => ({ waiting: waiting + 1 }));
    queue.current = queue.current
      .then(work)
      .then(() => undefined, problemOf)
      .then((error) => setState((old) => ({ waiting: old.waiting - 1, error: error ?? old.error })));
    return queue.current;
  }
  return { busy: state.waiting > 0, error: state.error, run };
}
