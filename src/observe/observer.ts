import type { Home } from "../config/home.ts";
import type { TurnObserver } from "../model/open-record.ts";
import type { TurnRecord } from "../store/records/turn.ts";
import type { Spend } from "../store/records/usage.ts";
import { visitOf } from "./cache-miss.ts";
import type { Capturer, CaptureStore, ClientBody } from "./capture/capturer.ts";
import { createLog, type Log, type LogLevel } from "./log.ts";
import { openLogFile } from "./log-file.ts";
import type { Metrics } from "./metrics.ts";
import { Recorder, type RecorderStore } from "./recorder.ts";
import { storableName } from "./tally.ts";

export const METRICS_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

export interface ObserverOptions {
  readonly store: RecorderStore & CaptureStore;
  readonly home: Pick<Home, "logFile">;
  readonly now?: () => number;
  /** Also gets each line of the log, with its newline. */
  readonly echo?: (line: string, level: LogLevel) => void;
}

export interface Observer extends TurnObserver {
  readonly log: Log;
  /** Has the turn of this id captured. Call it just before the turn starts. */
  capture(id: string, client: ClientBody): void;
  /** This process's turns in flight, newest first. */
  live(): TurnRecord[];
  /** In Prometheus's text format. */
  metrics(): Promise<string>;
  /**
   * Known costs since midnight UTC, in US dollars, of a provider or a client key. This process's turns count at once
   * and other nodes' within seconds. Cheap enough to ask on every turn, and never rejects.
   */
  spentToday(by: keyof Spend, name: string): Promise<number>;
  /** Writes out what has ended so far. Never rejects. */
  flush(): Promise<void>;
  /** Call it after the last turn, and before the store closes. */
  close(): Promise<void>;
}

export function createObserver({ store, home, now = Date.now, echo }: ObserverOptions): Observer {
  const file = openLogFile(home.logFile);
  const log = createLog((line, level) => {
    file.append(line);
    echo?.(line, level);
  }, now);
  const recorder = new Recorder(store, log, now);
  const running = new Map<string, () => TurnRecord>();
  let loading: Promise<Metrics> | undefined;
  const metrics = () => {
    loading ??= import("./metrics.ts").then(({ createMetrics }) => createMetrics(() => running.size));
    return loading;
  };
  const toCapture = new Map<string, ClientBody>();
  let capturer: Promise<Capturer> | undefined;
  const flushCaptures = () => capturer?.then((loaded) => loaded.flush()).catch(() => {});

  return {
    log,
    capture(id, client) {
      toCapture.set(id, client);
    },
    captures: (id) => toCapture.has(id),
    started(id, snapshot) {
      running.set(id, snapshot);
    },
    finished(record, error, details) {
      const client = toCapture.get(record.id);
      toCapture.delete(record.id);
      running.delete(record.id);
      const turn = bounded(record);
      const unobserved = (error: unknown) => log.error("A turn could not be counted.", { requestId: turn.id, error });
      logTurn(log, turn, error);
      recorder.add(turn, details && visitOf(turn, details));
      metrics()
        .then((loaded) => loaded.count(turn))
        .catch(unobserved);
      if (client === undefined || details === undefined) return;
      capturer ??= import("./capture/capturer.ts").then(({ Capturer }) => new Capturer(store, log));
      capturer.then((loaded) => loaded.add(turn, details.calls, client)).catch(unobserved);
    },
    live: () => Array.from(running.values(), (snapshot) => ({ ...bounded(snapshot()), epoch: undefined })).reverse(),
    metrics: async () => (await metrics()).text(),
    spentToday: (by, name) => recorder.spentToday(by, name),
    flush: () => Promise.all([recorder.flush(), flushCaptures()]).then(file.flush),
    close: () => Promise.all([recorder.close(), flushCaptures()]).then(file.flush),
  };
}

const MAX_DETAILS = 100;

/** A client decides how long its names are, and how much there is to say about its history. */
function bounded(turn: TurnRecord): TurnRecord {
  return {
    ...turn,
    model: storableName(turn.model),
    project: turn.project && storableName(turn.project),
    attempts: turn.attempts.map((attempt) => ({
      ...attempt,
      model: storableName(attempt.model),
      losses: attempt.losses.slice(0, MAX_DETAILS).map(storableName),
      decisions: attempt.decisions.slice(0, MAX_DETAILS),
    })),
  };
}

function logTurn(log: Log, turn: TurnRecord, error: unknown): void {
  const level = error !== undefined ? "error" : turn.outcome === "failed" ? "warn" : "info";
  log[level](`Turn ${turn.outcome}.`, {
    requestId: turn.id,
    tenant: turn.tenant,
    keyId: turn.keyId,
    thread: turn.thread,
    protocol: turn.protocol,
    purpose: turn.purpose,
    model: turn.model,
    failure: turn.failure,
    firstContentMs: turn.firstContentMs && Math.round(turn.firstContentMs),
    durationMs: Math.round(turn.durationMs),
    steered: turn.steered || undefined,
    recall: turn.recall,
    attempts: turn.attempts.map(({ cause, provider, model, failure, status, usage, cost }) => {
      return { cause, target: `${provider}/${model}`, failure, status, usage, cost };
    }),
    error,
  });
}
