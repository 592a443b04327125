import { expect, onTestFinished, test, vi } from "vitest";
import { resolveConfig } from "../../src/config/resolve.ts";
import { messagesClient } from "../../src/protocols/messages/client.ts";
import { Outlet } from "../../src/turn/reply/outlet.ts";

const SECOND = 1000;

test("through the longest silence allowed, Claude Code gets few enough pings, and no gap that a proxy would cut", () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const { timeouts } = resolveConfig({ providers: {} });
  const pings: number[] = [];
  const send = (frames) => void (frames[0].event === "ping" && pings.push(Date.now()));
  const client = { protocol: "messages", model: "m", stream: true, request: { system: [], items: [], tools: [] } };
  const outlet = new Outlet({ id: "a", codec: messagesClient, client, sink: { open() {}, send } } as any, timeouts, 0);
  vi.advanceTimersByTime(timeouts.idleMs);

  // As measured: it gave up after 600 s of a ping each second, and not after 720 s of one in 30.
  let counted: number[] = [];
  for (const at of pings) if (at - (counted.at(-1) ?? 0) >= 10 * SECOND) counted = [...counted, at];
  expect(counted.slice(0, 30).at(-1)! + 300 * SECOND).toBeGreaterThan(timeouts.idleMs);
  expect(Math.max(...pings.slice(1).map((at, index) => at - pings[index]!))).toBeLessThan(60 * SECOND);

  pings.length = 0;
  outlet.write([{ type: "delta", index: 0, text: "Awake." }], { type: "start" });
  vi.advanceTimersByTime(2 * SECOND);
  expect(pings).not.toEqual([]);
});
