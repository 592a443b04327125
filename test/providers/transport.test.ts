import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { type AddressInfo, connect, createServer as createTcpServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { brotliCompressSync, createGzip } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createGateway } from "../../src/index.ts";
import { readQuota } from "../../src/providers/quota.ts";
import { createTransport, readText } from "../../src/providers/transport.ts";
import { served, useWorld } from "../routing/world.ts";
import { runCli } from "../support/gateway.ts";

const world = useWorld();

async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

function get(url: string, env = {}, idleMs = 60_000) {
  const transport = createTransport(env);
  onTestFinished(transport.close);
  const { signal } = new AbortController();
  return transport.request({
    party: "it",
    method: "GET",
    url,
    headers: {},
    timeouts: { connectMs: 9000, idleMs },
    signal,
  });
}

describe("the transport", () => {
  test("decompresses as the bytes come, and closes the connection when its reader leaves", async () => {
    let closed: Promise<unknown> | undefined;
    const { url } = await listen((request, response) => {
      if (request.url === "/br") return response.setHeader("content-encoding", "br").end(brotliCompressSync("whole"));
      closed = once(response, "close");
      const gzip = createGzip();
      gzip.pipe(response.setHeader("content-encoding", "gzip"));
      gzip.write("first");
      return gzip.flush();
    });
    expect(await readText((await get(`${url}/br`)).body, 100)).toBe("whole");
    expect(await readText((await get(url)).body, 5)).toBe("first");
    await closed;
  });

  test("keeps a connection whose reply ends just after its reader has left", async () => {
    const replies: ServerResponse[] = [];
    const { url, server } = await listen((_, response) => replies.push(response) && response.write("last event"));
    let connections = 0;
    server.on("connection", () => connections++);
    const transport = createTransport({});
    onTestFinished(transport.close);
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    for (let turn = 0; turn < 3; turn++) {
      const { signal } = new AbortController();
      const timeouts = { connectMs: 9000, idleMs: 9000 };
      const { body } = await transport.request({ party: "it", method: "GET", url, headers: {}, timeouts, signal });
      expect(await readText(body, 10)).toBe("last event");
      replies[turn]!.end();
      expect(await readText(body, 10)).toBe("");
      await new Promise(setImmediate);
    }
    expect(connections).toBe(1);
  });

  test("names the phase in which a provider fell silent", async () => {
    const { url } = await listen((request, response) => request.url === "/body" && response.write("x"));
    const inBody = get(`${url}/body`, {}, 1500).then(({ body }) => readText(body, 100));
    await Promise.all([
      expect(get(url, {}, 50)).rejects.toThrow("no response headers"),
      expect(inBody).rejects.toThrow("in the middle of its reply"),
    ]);
  });

  test("tells a request that never left from one that may have arrived", async () => {
    const { url, server } = await listen((request) => request.socket.destroy());
    await expect(get(url)).rejects.toMatchObject({ failure: { kind: "cut" } });
    await once(server.close(), "close");
    await expect(get(url)).rejects.toMatchObject({ failure: { kind: "unreachable" } });
  });

  test("goes through the proxy, except to loopback and to what NO_PROXY names", async () => {
    const tunnels: string[] = [];
    const proxy = await listen((request, response) => tunnels.push(request.url!) && response.writeHead(403).end());
    proxy.server.on("connect", (request, socket) => {
      tunnels.push(request.url!);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    const local = await listen((_, response) => response.end());
    const env = { HTTPS_PROXY: proxy.url.replace("http://", ""), HTTP_PROXY: proxy.url };
    await expect(get("https://provider.test/v1", env)).rejects.toMatchObject({ failure: { kind: "unreachable" } });
    expect((await get(local.url, env)).status).toBe(200);
    // The same local server, under a spelling of its address that is exempt only if NO_PROXY says so.
    const spelled = local.url.replace("127.0.0.1", "[::ffff:7f00:1]");
    await get(spelled, { ...env, NO_PROXY: "example.org,[::ffff:7f00:1]" }).catch(() => {});
    expect(tunnels).toEqual(["provider.test:443"]);
    await get(spelled, env).catch(() => {});
    expect(tunnels).toHaveLength(2);
  });

  test("follows ALL_PROXY, also to a SOCKS proxy, and names a variable that it cannot use", async () => {
    const provider = await listen((_, response) => response.end("through"));
    const asked: string[] = [];
    const socks = createTcpServer(async (socket) => {
      await once(socket, "data");
      socket.write(Buffer.from([5, 0]));
      const [request] = await once(socket, "data");
      asked.push(request.toString("latin1", 5, 5 + request[4]));
      socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      pipeline(socket, connect(Number(new URL(provider.url).port), "127.0.0.1"), socket, () => {});
    }).listen(0, "127.0.0.1");
    await once(socks, "listening");
    onTestFinished(() => void socks.close());
    const env = { all_proxy: `socks5h://127.0.0.1:${(socks.address() as AddressInfo).port}` };
    expect(await readText((await get("http://provider.test/v1", env)).body, 100)).toBe("through");
    await get(provider.url, env);
    expect(asked).toEqual(["provider.test"]);
    await expect(get(provider.url, { ALL_PROXY: "socks4://127.0.0.1:1" })).rejects.toThrow(/ALL_PROXY is not/);
  });

  test.skipIf(spawnSync("openssl", ["version"]).status !== 0)("names the remedy for a company's own CA", async () => {
    const folder = mkdtempSync(join(tmpdir(), "throughline-ca-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout key -out cert";
    spawnSync("openssl", [...args.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], { cwd: folder });
    const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(folder, name)));
    const server = createTlsServer({ key, cert }, (_, response) => response.end('{"data":[]}')).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const baseUrl = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
    writeFileSync(join(folder, "config.json"), JSON.stringify({ providers: { p: { type: "chat", baseUrl } } }));
    const env = { HOME: folder, THROUGHLINE_HOME: folder, THROUGHLINE_PORT: "0" };
    expect((await runCli(["doctor"], env)).stdout).toMatch(/not trusted.*NODE_EXTRA_CA_CERTS/s);
    const trusting = await runCli(["doctor"], { ...env, NODE_EXTRA_CA_CERTS: join(folder, "cert") });
    expect(trusting.stdout).toMatch(/provider p +Answers/);
  });
});

describe("a request to a provider", () => {
  test("carries unknown headers in its own protocol only, and never those of the hop", async () => {
    const sim = await world.simulate("openai");
    await world.configure({ providers: { p: served(sim, { apiKey: "key-a", headers: { "X-Team": "blue" } }) } });
    const headers = { "x-brand-new": "1", cookie: "a=b", "x-forwarded-for": "me", "openai-organization": "mine" };
    await world.ask("p/gpt-5.5", { headers });
    await world.ask("p/gpt-5.5", { headers }, "chat");
    const [same, across] = sim.requests.map((request) => request.headers);
    expect(same).toMatchObject({ "x-brand-new": "1", "x-team": "blue", authorization: "Bearer key-a" });
    expect(Object.keys(same!).filter((name) => /cookie|forwarded|organization|throughline/.test(name))).toEqual([]);
    expect(across!["x-brand-new"]).toBeUndefined();
  });

  test("reads little of an endless error, and keeps the key out of it", async () => {
    const { url } = await listen((request, response) => {
      response
        .writeHead(401)
        .write(JSON.stringify({ error: { message: `Bad key: ${request.headers.authorization}` } }));
      const more = () => response.write(" ".repeat(100_000));
      response.on("drain", more);
      more();
    });
    await world.configure({ providers: { p: { type: "openai", baseUrl: url, apiKey: "sk-very-secret" } } });
    const { status, raw } = await world.ask("p/gpt-5.5");
    expect([status, raw.length < 100_000]).toEqual([401, true]);
    expect(raw).toContain("Bearer [redacted]");
  });

  test("follows no redirect, which would take the key along", async () => {
    const elsewhere = await world.simulate("openai");
    const { url } = await listen((_, response) => response.writeHead(307, { location: elsewhere.baseUrl }).end());
    await world.configure({ providers: { p: { type: "openai", baseUrl: url, apiKey: "key-a" } } });
    expect((await world.ask("p/gpt-5.5")).error?.message).toContain("Correct its baseUrl");
    expect(elsewhere.requests).toEqual([]);
  });

  test("is edited by onPayload first, and by the native backend's rules after it", async () => {
    const [sim, api] = [await world.simulate("chatgpt"), await world.simulate("openai")];
    const home = mkdtempSync(join(tmpdir(), "throughline-home-"));
    const scoped = { apiKey: "ann", turnScoped: true };
    const gateway = await createGateway({
      ...{ home, port: 0, env: {} },
      config: { providers: { native: served(sim, scoped), compatible: served(api, scoped) } },
      onPayload: async (payload: any, { provider }) => {
        for (const item of payload.input) if (item.role === "assistant") item.id = "msg_edited";
        Object.assign(payload, { prompt_cache_key: "edited", max_output_tokens: 99, marker: provider });
      },
    });
    onTestFinished(() => gateway.close().then(() => rmSync(home, { recursive: true })));
    sim.script = api.script = () => ({ reasoning: false, text: "Yes." });
    for (const model of ["native/gpt-5.5", "compatible/gpt-5.5"]) {
      const agent = world.agent(model, { baseUrl: gateway.url, headers: { "x-client-request-id": "same" } });
      await agent.run("One.");
      await agent.run("Two.");
    }
    expect(sim.requests[1]!.body.marker).toBe("native");
    expect(String(sim.requests[1]!.raw)).not.toMatch(/edited|max_output_tokens/);
    expect(new Set(["same", ...sim.requests.map(({ headers }) => headers["x-client-request-id"])]).size).toBe(3);
    expect(String(api.requests[1]!.raw)).toMatch(/msg_edited.*"prompt_cache_key":"edited"/);
    expect(api.requests[1]!.headers["x-client-request-id"]).toBe("same");
  });
});

test("a key's rate limits are read as quota", () => {
  const openai = { "x-ratelimit-limit-tokens": "1000", "x-ratelimit-remaining-tokens": "250" };
  expect(readQuota({ ...openai, "x-ratelimit-reset-tokens": "6m0.5s" }, 1000)).toEqual([
    { name: "tokens", usedPercent: 75, resetsAt: 361_500 },
  ]);
  expect(readQuota({ ...openai, "x-ratelimit-limit-tokens": "-1", "x-codex-primary-used-percent": "?" }, 0)).toEqual(
    [],
  );
});
