import { expect, test } from "vitest";
import { describeStores } from "../support/stores.ts";
import { commit, entrance } from "./samples.ts";

const tenant = "default";
const AT = 2 ** 42;
const movedTo = (to: string) => ({
  answeredBy: { target: to, affinity: {}, move: { from: "a/m", to, reason: "limit" } },
});

describeStores("moves and waits", (stores) => {
  test("a move is recorded once and told once, and a launch ends its own threads alone", async () => {
    const store = await stores.open();
    await store.enterThread(entrance("t", { runId: "r", launch: "one" }));
    await store.enterThread(entrance("t/helper", { runId: "r", launch: "one", parent: "t" }));
    await store.enterThread(entrance("t-2", { runId: "r", launch: "two" }));
    await store.enterThread(entrance("t", { runId: "r", launch: "one", tenant: "acme" }));
    for (const [step, thread] of ["t", "t", "t-2", "t/helper"].entries()) {
      await store.commitTurn(commit(thread, movedTo("b/m"), AT + step));
    }

    const move = { thread: "t", at: AT, from: "a/m", to: "b/m", reason: "limit" };
    const moves = [move, { ...move, thread: "t/helper", at: AT + 3 }];
    expect(await store.listMoves({ tenant, thread: "t" })).toEqual([move]);
    expect(await store.takeUntoldMoves({ tenant, thread: "t" })).toEqual(moves);
    expect(await store.takeUntoldMoves({ tenant, thread: "t" })).toEqual([]);
    expect(await store.endLaunch({ tenant, launch: "one" })).toEqual({ thread: "t", moves });
    const running = await store.listThreads({ running: { is: true, heardSince: 0 }, limit: 9, offset: 0 });
    expect(running.map(({ tenant, id }) => `${tenant} ${id}`)).toEqual(["default t-2", "acme t"]);
  });

  test("a waiting thread counts as running until it is overdue, and a new run ends the wait", async () => {
    const store = await stores.open();
    const key = { tenant, thread: "t" };
    const wait = {
      since: 1,
      until: AT,
      target: "a/m",
      reason: "rate_limited",
      retryAt: AT,
      retries: 1,
      misses: 0,
    } as const;
    await store.enterThread(entrance("t", { runId: "r" }));
    await store.startWaiting({ ...key, epoch: "e1", at: 1, wait });
    const runningSince = (heardSince: number) =>
      store.listThreads({ running: { is: true, heardSince }, limit: 9, offset: 0 });

    expect(await runningSince(AT - 1)).toMatchObject([{ waiting: wait }]);
    expect(await runningSince(AT)).toEqual([]);
    await store.enterThread(entrance("t"));
    expect((await store.getThread(key))?.waiting).toEqual(wait);
    await store.enterThread(entrance("t", { runId: "next" }));
    expect((await store.getThread(key))?.waiting).toBeNull();
  });
});
