import type { ClientBody } from "../observe/capture/capturer.ts";
import type { ClientCodec } from "../protocols/codec.ts";
import type { TurnInput } from "../turn/ports.ts";
import type { Body } from "../wire/body.ts";
import { admitted } from "./admission.ts";
import { readChunks, withJoined } from "./body/read.ts";
import type { Claim } from "./capacity.ts";
import type { Exchange } from "./exchange.ts";
import { hangUpOf, httpSink, respondJson } from "./reply.ts";
import type { Services } from "./services.ts";

/** Makes a turn's request of a body. A route that keeps state of its own adds to it here, and gives the `whole` body. */
export type Prepare = (
  body: Body,
  claim: Claim,
) => Promise<Pick<TurnInput, "client" | "beforeEnd" | "isIdTaken"> & { whole?: Body }>;

export function serveTurn(exchange: Exchange, codec: ClientCodec, prepare?: Prepare): Promise<void> {
  const { services, id, caller, response } = exchange;
  return withBody(exchange, codec, async (body, signal, claim) => {
    const { whole = body, ...prepared }: Awaited<ReturnType<Prepare>> = prepare
      ? await prepare(body, claim)
      : { client: codec.decode(body, caller.headers) };
    offerForCapture(services, id, { codec, headers: caller.headers, body: whole });
    await services.turns.run({ ...prepared, id, caller, codec, signal, sink: httpSink(response) });
  });
}

export function offerForCapture({ config, observer }: Services, id: string, client: Omit<ClientBody, "limits">): void {
  const limits = config.current().capture;
  if (limits.enabled) observer.capture(id, { ...client, limits });
}

export function serveTokenCount(exchange: Exchange, codec: ClientCodec): Promise<void> {
  const { services, id, caller, response } = exchange;
  return withBody(exchange, codec, async (body, signal) => {
    const client = codec.decode(body, caller.headers);
    respondJson(response, { input_tokens: await services.turns.countTokens({ id, caller, client, signal }) });
  });
}

function withBody(
  exchange: Exchange,
  codec: ClientCodec,
  use: (body: Body, signal: AbortSignal, claim: Claim) => Promise<void>,
) {
  const { services, caller, request, response } = exchange;
  const signal = hangUpOf(response);
  return admitted(services, exchange, async (claim) => {
    const chunks = await readChunks(request, claim);
    const body = withJoined(chunks, (bytes) => services.histories.parse(bytes, codec.historyKey, caller));
    await use(body, signal, claim);
  });
}
