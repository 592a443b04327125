import { request as httpRequest } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { ConfigInput } from "../../src/config/schema.ts";
import { createKey, type KeyTerms } from "../../src/server/access/keys.ts";
import { type Simulator, startSimulator } from "../../src/simulator/index.ts";
import { type Setup, startGateway, type TestGateway } from "../support/gateway.ts";

export const MODEL = "google/gemini-3-pro-preview";

export const configFor = (sim: Simulator, more: ConfigInput = {}): ConfigInput => ({
  ...more,
  providers: { google: { type: "gemini", baseUrl: sim.baseUrl, apiKey: "key-a" }, ...more.providers },
});

export function closing<Thing extends { close(): unknown }>(thing: Thing): Thing {
  onTestFinished(async () => void (await thing.close()));
  return thing;
}

/** A gateway in front of a Gemini simulator, for one test. */
export async function rig(more?: ConfigInput, setup?: Setup) {
  const sim = closing(await startSimulator({ type: "gemini" }));
  return { sim, gateway: closing(await startGateway(configFor(sim, more), setup)) };
}

export const keyOf = (gateway: TestGateway, terms: KeyTerms = {}) => createKey(gateway.services.store, terms, 0);

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

export const ask = (gateway: Pick<TestGateway, "post">, headers?: Record<string, string>, more = {}) =>
  gateway.post("/v1/responses", { model: MODEL, input: "Hello.", store: false, ...more }, headers);

export const errorOf = async (response: Response) => ({ status: response.status, ...(await response.json()).error });

/** Makes the provider's next reply wait until it is released. */
export function holdReply(sim: Simulator) {
  let release = () => {};
  const wait = new Promise<void>((resolve) => {
    release = resolve;
  });
  const arrived = new Promise<AbortSignal>((resolve) => {
    sim.reply((view) => {
      resolve(view.signal);
      return { items: [{ wait }, { text: "Done." }] };
    });
  });
  return { arrived, release };
}

/** For the headers that `fetch` will not send. */
export function rawRequest(url: string, headers: Record<string, string>, body?: string) {
  return new Promise<{ status?: number; body: string }>((resolve, reject) => {
    const method = body === undefined ? "GET" : "POST";
    const outgoing = httpRequest(url, { method, headers, agent: false }, async (response) => {
      resolve({ status: response.statusCode, body: await text(response) });
      outgoing.destroy();
    });
    outgoing.on("error", reject).end(body);
  });
}
