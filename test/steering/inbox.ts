import type { TestGateway } from "../support/gateway.ts";

type Api = Pick<TestGateway, "api">;

const path = (thread: string | undefined) => `/api/threads/${encodeURIComponent(thread ?? "")}`;

export const post = (gateway: Api, thread: string | undefined, body: unknown) =>
  gateway.api(`${path(thread)}/inbox`, { body });

export const showThread = async (gateway: Api, thread: string | undefined) => (await gateway.api(path(thread))).json();

/** Each entry's state, by its id. */
export async function states(gateway: Api, thread: string | undefined) {
  const { entries } = await (await gateway.api(`${path(thread)}/inbox`)).json();
  return Object.fromEntries(entries.map((entry: any) => [entry.id, entry.state]));
}
