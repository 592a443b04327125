import { type AttemptRecord, lastOwnAttempt, purposeOf, type TurnRecord } from "../../src/store/records/turn.ts";
import { t } from "../text/index.ts";
import { Turn, TurnHeadings } from "../turns/turn.tsx";

/** Under each turn is what the gateway did on the way to it. Only if they are `inOrder`, newest first, are they compared. */
export function Timeline({ turns, inOrder }: { turns: readonly TurnRecord[]; inOrder: boolean }) {
  const events = new Map<string, string[]>();
  let previous: AttemptRecord | undefined;
  for (const turn of turns.toReversed()) {
    events.set(turn.id, eventsOf(turn, previous));
    if (inOrder) previous = answerOf(turn) ?? previous;
  }
  return (
    <>
      <TurnHeadings />
      {turns.map((turn) => (
        <div key={turn.id} class="moment">
          <Turn turn={turn} />
          {events.get(turn.id)?.map((event) => (
            <p key={event} class="event">
              {event}
            </p>
          ))}
        </div>
      ))}
    </>
  );
}

/** A side request may go to a model of its own, without moving the thread. */
function answerOf(turn: TurnRecord): AttemptRecord | undefined {
  const last = turn.purpose === "turn" || turn.purpose === "compaction" ? lastOwnAttempt(turn) : undefined;
  return last?.failure === undefined ? last : undefined;
}

function eventsOf(turn: TurnRecord, previous: AttemptRecord | undefined): string[] {
  const { steered, recall } = turn;
  const events = [
    switchOf(turn, previous ?? turn.attempts.find((attempt) => purposeOf(turn, attempt) === turn.purpose)),
    steered > 0 ? t.threads.adopted(steered) : undefined,
    recall?.calls ? t.threads.recalled(recall.calls) : undefined,
  ];
  return events.filter((event) => event !== undefined);
}

function switchOf(turn: TurnRecord, from: AttemptRecord | undefined): string | undefined {
  const to = answerOf(turn);
  if (!from || !to) return undefined;
  const failure = turn.attempts.find((attempt) => attempt.failure)?.failure;
  const why = failure && t.failures[failure];
  const [before, after] = [`${from.provider}/${from.model}`, `${to.provider}/${to.model}`];
  if (before !== after) return t.threads.switched(before, after, why);
  return from.account === to.account ? undefined : t.threads.switchedAccount(to.provider, why);
}
