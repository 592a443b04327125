import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { EventStreamCodec } from "@smithy/eventstream-codec";
import { PRESETS } from "../../src/config/presets.ts";
import { startSimulator } from "../../src/simulator/index.ts";

export const AWS_KEYS = {
  AWS_ACCESS_KEY_ID: "AKIDMADEUP",
  AWS_SECRET_ACCESS_KEY: "made-up-secret",
  AWS_SESSION_TOKEN: "made-up-session",
};

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (string) => Buffer.from(string),
);

/** One message of Bedrock's binary stream. */
export function bedrockMessage(headers: Record<string, string>, payload: object): Buffer {
  const typed = Object.entries(headers).map(([name, value]) => [name, { type: "string", value }]);
  return Buffer.from(codec.encode({ headers: Object.fromEntries(typed), body: Buffer.from(JSON.stringify(payload)) }));
}

export const bedrockChunk = (event: object) =>
  bedrockMessage(
    { ":message-type": "event", ":event-type": "chunk" },
    { bytes: Buffer.from(JSON.stringify(event)).toString("base64") },
  );

/** The scope of a request's SigV4 signature, if it is valid. Worked out from AWS's description, with no library. */
export function signedFor({ url, headers, raw }, secret = AWS_KEYS.AWS_SECRET_ACCESS_KEY): string | undefined {
  const [, scope, names, signature] =
    /Credential=\w+\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(headers.authorization) ?? [];
  if (!scope || Object.keys(headers).some((name) => name.startsWith("x-amz-") && !names.includes(name)))
    return undefined;
  const sha = (data) => createHash("sha256").update(data).digest("hex");
  const hmac = (key, data) => createHmac("sha256", key).update(data).digest();
  const [path, query = ""] = url.split("?");
  const lines = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonical = ["POST", path.split("/").map(encodeURIComponent).join("/"), query, lines.join(""), names, sha(raw)];
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha(canonical.join("\n"))].join("\n");
  const key = scope.split("/").reduce(hmac, `AWS4${secret}`);
  return hmac(key, toSign).toString("hex") === signature ? scope.split("/").slice(1, 3).join(" ") : undefined;
}

/**
 * Every vendor's host on one loopback port: `https://HOST/PATH` is `ORIGIN/HOST/PATH`. It takes off a cloud's envelope and
 * hands the request to the simulator of its protocol. All hosts share those simulators, as the clouds share Claude.
 */
export async function startVendors() {
  const sims = {
    anthropic: await startSimulator({ type: "anthropic", betas: ["tool-search-tool-2025-10-19"] }),
    openai: await startSimulator({ type: "openai" }),
    gemini: await startSimulator({ type: "gemini" }),
    chat: await startSimulator({ type: "chat" }),
  };
  const requests: any[] = [];
  const answers: any[] = [];
  const tokens = { issued: 0, lifetime: 3600 };

  const server = createServer(async (request, response) => {
    const raw = await text(request);
    if (request.url === "/google-token") {
      const token = {
        access_token: `ya29.made-up-${++tokens.issued}`,
        expires_in: tokens.lifetime,
        token_type: "Bearer",
      };
      return response.setHeader("content-type", "application/json").end(JSON.stringify(token));
    }
    // The gateway asks a local server for its window.
    if (request.method === "GET" || request.url?.endsWith("/api/show")) return response.writeHead(404).end();
    const seen = { url: request.url, headers: request.headers, raw, body: raw && JSON.parse(raw) };
    requests.push(seen);
    const { status = 200, headers, body } = answers.shift() ?? (await relay(sims, seen));
    response.writeHead(status, { "content-type": "application/json", ...headers });
    for (const piece of [body].flat())
      response.write(Buffer.isBuffer(piece) || typeof piece === "string" ? piece : JSON.stringify(piece));
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as any).port}`;
  const onLoopback = (url: string) => url.replace(/^https?:\//, origin);

  const folder = mkdtempSync(join(tmpdir(), "throughline-vendors-"));
  const googleKeyFile = join(folder, "google.json");
  const user = { client_id: "id", client_secret: "secret", refresh_token: "refresh", quota_project_id: "payer" };
  const urls = { token_url: `${origin}/google-token`, token_info_url: `${origin}/google-token` };
  writeFileSync(googleKeyFile, JSON.stringify({ type: "external_account_authorized_user", ...user, ...urls }));

  return {
    sims,
    origin,
    folder,
    requests,
    tokens,
    onLoopback,
    /** What the machine is signed in to the clouds with. */
    env: { ...AWS_KEYS, GOOGLE_APPLICATION_CREDENTIALS: googleKeyFile },
    /** Queues `{ status, headers, body }` answers, which are used ahead of the simulators. */
    answer: (...queued) => void answers.push(...queued),
    /** A provider with the preset, and with all its addresses here. */
    provider(preset: string, settings = {}): any {
      const { type, baseUrl, also, kind } = PRESETS[preset];
      const clouds = {
        bedrock: { baseUrl: `${origin}/aws`, region: "eu-west-1" },
        vertex: { baseUrl: `${origin}/google`, project: "acme", region: "us-east5" },
        foundry: { baseUrl: `${origin}/foundry`, apiKey: "key-of-the-vendor" },
        azure: { baseUrl: `${origin}/azure/openai/v1`, apiKey: "key-of-the-vendor" },
      };
      if (kind === "cloud") return { preset, ...clouds[preset], ...settings };
      const baseUrls = Object.entries({ [type]: baseUrl, ...also }).map(([one, url]) => [
        one,
        onLoopback(url as string),
      ]);
      return { preset, baseUrls: Object.fromEntries(baseUrls), apiKey: "key-of-the-vendor", ...settings };
    },
    takeProblems: () => Object.values(sims).flatMap((sim) => sim.problems.splice(0)),
    async close() {
      server.close().closeAllConnections();
      await Promise.all(Object.values(sims).map((sim) => sim.close()));
      rmSync(folder, { recursive: true });
    },
  };
}

export type Vendors = Awaited<ReturnType<typeof startVendors>>;

async function relay(sims, seen) {
  const path = seen.url.split("?")[0];
  const send = async (type, to, body = seen.body, betas = seen.headers["anthropic-beta"]) => {
    seen.type = type;
    const headers = {
      authorization: "Bearer one-account",
      "anthropic-version": "2023-06-01",
      "anthropic-beta": betas ?? "",
    };
    const reply = await fetch(sims[type].baseUrl + to, { method: "POST", headers, body: JSON.stringify(body) });
    return {
      status: reply.status,
      headers: { "content-type": reply.headers.get("content-type") },
      body: await reply.text(),
    };
  };

  const [, invoked, action] = /\/model\/([^/]+)\/([\w-]+)$/.exec(path) ?? [];
  if (invoked) return invoke(decodeURIComponent(invoked), action, seen.body, send);
  const predicted = /\/publishers\/anthropic\/models\/(.+):(streamR|r)awPredict$/.exec(path)?.[1];
  if (predicted) {
    const { anthropic_version, ...body } = seen.body;
    if (predicted === "count-tokens") return send("anthropic", "/v1/messages/count_tokens", body);
    if (!anthropic_version || body.model) return { status: 400, body: { error: { message: "Not a raw prediction." } } };
    return send("anthropic", "/v1/messages", { ...body, model: predicted });
  }
  const ending = /\/v1\/messages(\/count_tokens)?$|\/chat\/completions$|\/responses$|\/models\/[^/]+:\w+$/.exec(
    path,
  )?.[0];
  if (ending === undefined) return { status: 404, body: { error: { message: `Nothing is at ${path}.` } } };
  const type = { v1: "anthropic", chat: "chat", responses: "openai", models: "gemini" }[ending.split("/")[1]];
  return send(type, type === "gemini" ? `${ending}?alt=sse` : ending);
}

async function invoke(model, action, request, send) {
  const isCount = action === "count-tokens";
  const {
    anthropic_version,
    anthropic_beta = [],
    ...body
  } = isCount ? JSON.parse(atob(request.input.invokeModel.body)) : request;
  const extra = ["model", "stream", "cache_control"].find((key) => key in body);
  if (extra || !anthropic_version || !body.max_tokens) {
    return { status: 400, body: { message: `Malformed input request: ${extra ?? "a required key is missing"}` } };
  }
  if (isCount) {
    const counted = await send("anthropic", "/v1/messages/count_tokens", { ...body, model, max_tokens: undefined }, "");
    return { body: { inputTokens: JSON.parse(counted.body).input_tokens } };
  }
  const reply = await send("anthropic", "/v1/messages", { ...body, model, stream: true }, anthropic_beta.join());
  if (reply.status !== 200) return { status: reply.status, body: { message: JSON.parse(reply.body).error.message } };
  const events = [...reply.body.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
  return {
    headers: { "content-type": "application/vnd.amazon.eventstream" },
    body: events.filter(({ type }) => type !== "ping").map(bedrockChunk),
  };
}
