import type { RecordedRequest, Simulator, View } from "../src/simulator/index.ts";
import { startSimulator } from "../src/simulator/index.ts";
import { ACCOUNTS, PROVIDERS, type ProviderName } from "./config.ts";
import { startEmbedder } from "./embedder.ts";
import { type Evidence, noteArrival } from "./evidence.ts";
import { readMarks, replyOfThought, writeMark } from "./marks.ts";
import { answer } from "./model.ts";
import { createRandom } from "./random.ts";

export type Providers = Awaited<ReturnType<typeof startProviders>>;

/** The simulators and the embedder, which put all that reaches them into the evidence. */
export async function startProviders(seed: number, evidence: Evidence, onView: (view: View) => void) {
  const random = createRandom(seed, "model");

  /** Takes them out of the simulator, which keeps only its first thousand. */
  function takeComplaints(name: ProviderName, request?: RecordedRequest): void {
    for (const problem of simulators[name].problems.splice(0)) {
      if (!/^(foreignValues|refusals)/.test(problem)) continue;
      // The complaint does not say which conversation it is about.
      const history = request?.status === 400 ? readMarks(request.raw).map(writeMark).join("") : "";
      evidence.complaints.push(`${name}: ${problem} ${history}`);
    }
  }

  const started = Object.entries(PROVIDERS).map(async ([provider, options]) => {
    const script = (view: View) => {
      onView(view);
      return answer(provider, view, evidence, random);
    };
    const onRequest = (request: RecordedRequest) => {
      if (request.method === "POST") noteArrival(evidence, `${provider}/${modelOf(request)}`, request.raw);
      void request.closed.then(() => takeComplaints(provider as ProviderName, request));
    };
    return [provider, await startSimulator({ ...options, keys: ACCOUNTS, keepRequests: 0, script, onRequest })];
  });
  const simulators: Record<ProviderName, Simulator> = Object.fromEntries(await Promise.all(started));
  const servers = Object.entries({ ...simulators, embedder: await startEmbedder(evidence) });
  return {
    simulators,
    baseUrls: Object.fromEntries(servers.map(([name, { baseUrl }]) => [name, baseUrl])),
    close: () => Promise.all(servers.map(([, server]) => server.close())),
    /** Brings the evidence up to date with what the simulators have issued and objected to. */
    testify() {
      for (const [name, simulator] of Object.entries(simulators)) {
        for (const { kind, value, text } of simulator.issued) {
          if (kind === "reasoning" && replyOfThought(text) >= 0) evidence.values.set(value, replyOfThought(text));
        }
        takeComplaints(name as ProviderName);
      }
    },
  };
}

/** Gemini names the model in the path. */
function modelOf({ path, body }: RecordedRequest): string | undefined {
  return /\/models\/([^:]+):/.exec(path)?.[1] ?? (body as { model?: string } | undefined)?.model;
}
