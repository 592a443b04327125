import { afterAll, beforeAll, onTestFinished } from "vitest";
import { MEND_ROWS } from "../../src/providers/quirks/mends.ts";
import { type SimulatorOptions, startSimulator } from "../../src/simulator/index.ts";
import { type AgentOptions, type ClientProtocol, createAgent } from "../support/agents.ts";
import { type Setup, startGateway, type TestGateway } from "../support/gateway.ts";

export const PNG = `iVBORw0KGgo${"A".repeat(201)}`;
export const JPEG = `/9j/4AAQSkZJRg${"A".repeat(202)}`;

export interface Scene {
  sim: SimulatorOptions;
  model?: string;
  provider?: object;
  client?: ClientProtocol;
  agent?: Partial<AgentOptions>;
}

let scenes = 0;

/** One gateway for a file. Each call of the returned function puts a new simulator behind it, under a name of its own. */
export function useStage(setup: Setup = {}) {
  let gateway: TestGateway;
  beforeAll(async () => {
    gateway = await startGateway({ providers: {} }, setup);
  });
  afterAll(() => gateway.close());

  return async function stage({ sim: options, model = "mystery", provider, client = "responses", agent }: Scene) {
    const sim = await startSimulator(options);
    onTestFinished(() => sim.close());
    const name = `p${scenes++}`;
    const config = {
      providers: { [name]: { type: options.type, baseUrl: sim.baseUrl, apiKey: "key-a", ...provider } },
    };
    await gateway.reconfigure(config);
    let threads = 0;
    const newAgent = (more: Partial<AgentOptions> = {}) =>
      createAgent(client, {
        baseUrl: gateway.url,
        model: `${name}/${model}`,
        thread: `${name}-${threads++}`,
        ...agent,
        ...more,
      });
    return {
      gateway,
      sim,
      name,
      config,
      newAgent,
      agent: newAgent(),
      /** The body of the latest request that reached the provider. */
      sent: () => sim.requests.at(-1)!.body as any,
      lessons: async () =>
        (await (await gateway.api(`/api/lessons?provider=${name}`)).json()).lessons.map(({ repair }) => repair),
    };
  };
}

/** Empties the table of mends, for targets that are made before the returned function is called or the test ends. */
export function withoutTable(): () => void {
  const rows = MEND_ROWS.splice(0);
  const restore = () => void MEND_ROWS.push(...rows.splice(0));
  onTestFinished(restore);
  return restore;
}

/** A Chat stream of these deltas, as a simulator's fault. */
export function chatStream(deltas: object[], ending: object = { finish_reason: "stop" }, usage?: object) {
  const chunk = (choice: object) => ({ id: "c1", choices: [{ index: 0, delta: {}, ...choice }] });
  return { type: "raw", frames: [...deltas.map((delta) => chunk({ delta })), { ...chunk(ending), usage }] } as const;
}
