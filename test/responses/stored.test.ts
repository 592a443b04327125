import OpenAI from "openai";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { createKey } from "../../src/server/access/keys.ts";
import { prune } from "../../src/server/pruning.ts";
import { readResponseHistory } from "../../src/store/operations/responses.ts";
import { closing, holdReply } from "../server/rig.ts";
import { gate } from "../support/gate.ts";
import { startGateway } from "../support/gateway.ts";
import { describeStores, select, withSql } from "../support/stores.ts";
import { completed, created, done, message } from "./codec.ts";
import { heard, MODELS, startProviders, TYPES } from "./providers.ts";

const DAY_MS = 86_400_000;
const TABLES = ["responses", "response_items", "response_segments"];
const tools = [{ type: "function", name: "ls", parameters: { type: "object", properties: {} } }];
const unknownParent = { status: 400, code: "previous_response_not_found", param: "previous_response_id" };

describeStores("stored responses", (stores) => {
  let world, gateway, place, api, stranger;
  let ahead = 0;

  beforeAll(async () => {
    [world, place] = await Promise.all([startProviders(), stores.place()]);
    const config = { providers: world.providers, store: { url: place.url } };
    gateway = await startGateway(config, { home: place.dir, now: () => Date.now() + ahead });
    const clientOf = async (tenant) => {
      const { secret } = await createKey(gateway.services.store, { tenant }, 0);
      const defaultHeaders = { "x-throughline-key": secret };
      return new OpenAI({ baseURL: `${gateway.url}/v1`, apiKey: "login", defaultHeaders, maxRetries: 0 }).responses;
    };
    [api, stranger] = [await clientOf("default"), await clientOf("other")];
  });
  afterEach(() => expect(TYPES.flatMap((type) => world.sims[type].problems)).toEqual([]));
  afterAll(() => Promise.all([gateway.close(), world.close()]));

  const ask = (input, more = {}) => api.create({ model: MODELS.anthropic, input, ...more });
  const threadOf = async (request) => (await request.withResponse()).response.headers.get("x-throughline-thread");
  const rowsOf = async (thread) =>
    (
      await Promise.all(TABLES.map((table) => select(place, `SELECT * FROM ${table} WHERE thread = ?`, [thread])))
    ).flat();

  test.each(TYPES)("carry a tool loop on %s, by id and by reference", async (type) => {
    const sim = world.sims[type];
    const common = { model: MODELS[type], tools, reasoning: { effort: "medium" } };
    sim.reply({ calls: [{ name: "ls" }] }, "One file.", "Welcome.", "Again.");
    const first = await api.stream({ ...common, input: "List." }).finalResponse();
    const result = { type: "function_call_output", call_id: first.output.at(-1).call_id, output: "a.txt" };
    const second = await api.create({ ...common, previous_response_id: first.id, input: [result] });
    await api.create({ ...common, previous_response_id: second.id, input: "Thanks." });
    expect(heard(sim)).toEqual(["List.", "a.txt", "One file.", "Thanks."]);
    expect(sim.requests.at(-1).body.previous_response_id).toBeUndefined();
    expect(await api.retrieve(second.id)).toEqual({ ...second, store: true, previous_response_id: first.id });

    const references = first.output.map(({ id }) => ({ type: "item_reference", id }));
    await api.create({ ...common, input: [{ role: "user", content: "List." }, ...references, result] });
    expect(heard(sim)).toEqual(["List.", "a.txt"]);
  });

  test("survive a restart, in their thread, and can go on at another provider", async () => {
    const request = ask("One.");
    const [first, thread] = [await request, await threadOf(request)];
    await gateway.restart();
    expect(await threadOf(ask("Two.", { model: MODELS.openai, previous_response_id: first.id }))).toBe(thread);
    expect(heard(world.sims.openai)).toEqual(["One.", first.output_text, "Two."]);
  });

  test("are not kept with store: false, and an unknown id sends nothing upstream", async () => {
    const { id, output } = await ask("Secret.", { store: false });
    const sent = world.sims.anthropic.requests.length;
    await expect(api.retrieve(id)).rejects.toMatchObject({ status: 404 });
    for (const parent of [id, "resp_\0"]) {
      await expect(ask("More.", { previous_response_id: parent })).rejects.toMatchObject(unknownParent);
    }
    await expect(ask([{ id: output[0].id }])).rejects.toMatchObject({ status: 404, param: "input" });
    expect(world.sims.anthropic.requests).toHaveLength(sent);
  });

  test("keep their own history when a provider gives two of them the same id", async () => {
    const frames = [created("resp_same"), done(message("Yes.")), completed({ id: "resp_same" })];
    world.sims.openai.fail({ type: "raw", frames }, 2);
    const on = { model: MODELS.openai };
    const [first, second] = [await ask("One?", on), await ask("Two?", on)];
    expect(first.id).toBe("resp_same");
    for (const [{ id }, prompt] of [
      [first, "One?"],
      [second, "Two?"],
    ]) {
      await ask("Sure?", { previous_response_id: id });
      expect(heard(world.sims.anthropic)).toEqual([prompt, "Yes.", "Sure?"]);
    }
  });

  test("keep their own history when two turns that overlap, on two nodes, are given the same id", async () => {
    const other = closing(
      await startGateway({ providers: world.providers, store: { url: place.url } }, { home: place.dir }),
    );
    const bothBegun = gate();
    async function* frames() {
      yield created("resp_twin");
      yield done(message("Yes."));
      await bothBegun.opened;
      yield completed({ id: "resp_twin" });
    }
    const begin = async (node, input) => {
      world.sims.openai.fail({ type: "raw", frames: frames() });
      const stream = api._client
        .withOptions({ baseURL: `${node.url}/v1` })
        .responses.stream({ model: MODELS.openai, input });
      await stream.emitted("response.output_item.done");
      return { ending: stream.finalResponse(), input };
    };
    const twins = [await begin(gateway, "Left?"), await begin(other, "Right?")];
    bothBegun.open();
    await Promise.all(twins.map(({ ending }) => ending));
    for (const { ending, input } of twins) {
      await ask("Sure?", { previous_response_id: (await ending).id });
      expect(heard(world.sims.anthropic)).toEqual([input, "Yes.", "Sure?"]);
    }
  });

  test("are told apart when a provider gives every item the same id, and never guessed at", async () => {
    const [user, reference] = [(content) => ({ role: "user", content }), { type: "item_reference", id: "msg_0" }];
    const inThread = (thread) => ({ headers: { "x-throughline-thread": thread } });
    const answer = (input, text, options?) => {
      const frames = [created(`resp_${text}`), done({ ...message(text), id: "msg_0" }), completed()];
      world.sims.openai.fail({ type: "raw", frames });
      return api.create({ model: MODELS.openai, input }, options);
    };
    const hear = async (input, options?) => {
      await api.create({ model: MODELS.anthropic, input, store: false }, options);
      return heard(world.sims.anthropic);
    };
    await answer([user("A?")], "a1");
    await answer([user("B?")], "b1", inThread("b"));
    await answer([user("A?"), reference, user("And?")], "a2");
    expect(await hear([user("A?"), reference, user("And?"), reference, user("So?")])).toEqual([
      "A?",
      "a1",
      "And?",
      "a2",
      "So?",
    ]);
    expect(await hear([user("B?"), reference, user("So?")])).toEqual(["B?", "b1", "So?"]);
    expect(await hear([user("B, edited?"), reference, user("So?")], inThread("b"))).toContain("b1");

    await answer([user("B?")], "c1", inThread("c"));
    expect(await hear([user("B?"), reference, user("So?")], inThread("b"))).toContain("b1");
    for (const prompt of ["B?", "Never asked."]) {
      await expect(hear([user(prompt), reference, user("So?")])).rejects.toThrow("'msg_0' to several items");
    }
  });

  test("count against the node's bytes at their expanded size", async () => {
    const { id } = await ask("word ".repeat(12_000));
    const config = { providers: world.providers, store: { url: place.url }, limits: { inFlightBytes: 100_000 } };
    const small = closing(await startGateway(config, { home: place.dir }));
    const responses = api._client.withOptions({ baseURL: `${small.url}/v1` }).responses;
    const goOn = () => responses.create({ model: MODELS.anthropic, input: "More.", previous_response_id: id });
    const held = holdReply(world.sims.anthropic);
    const first = goOn();
    await held.arrived;
    const loads = vi.spyOn(small.services.store, "readResponseHistory");
    await expect(goOn()).rejects.toThrow(/503.*bytes of requests/);
    expect(loads).not.toHaveBeenCalled();
    held.release();
    await first;
    await goOn();
    await small.reconfigure({ ...config, limits: {} });
  });

  test("are read back by one look-up for each link of their chain", async () => {
    const { id } = await ask("Two.", { previous_response_id: (await ask("One.")).id });
    let plan = "";
    await withSql(place, async (sql) => {
      // PostgreSQL plans by the size of the table.
      await sql.run(`INSERT INTO response_segments (tenant, thread, key, parent, items)
        WITH RECURSIVE link (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM link WHERE n < 2000)
        SELECT 'default', 'long', 'k' || n, 'k' || (n - 1), '[]' FROM link`);
      const explain = sql.dialect === "sqlite" ? "EXPLAIN QUERY PLAN" : "EXPLAIN";
      async function all(statement, values) {
        if (statement.includes("RECURSIVE")) plan = JSON.stringify(await sql.all(`${explain} ${statement}`, values));
        return sql.all<any>(statement, values);
      }
      await readResponseHistory.run({ dialect: sql.dialect, run: sql.run, all }, { tenant: "default", id, since: 0 });
    });
    expect(plan).toMatch(
      /SEARCH earlier USING INDEX \w+ \(tenant=\? AND thread=\? AND key=\?\)|Index Cond[^}]*key = chain\w*.parent/,
    );
  });

  test("belong to their tenant", async () => {
    const { id, output } = await ask("Mine.");
    const theirs = (body) => stranger.create({ model: MODELS.anthropic, input: "Yours?", ...body });
    await expect(theirs({ previous_response_id: id })).rejects.toMatchObject(unknownParent);
    await expect(theirs({ input: [{ id: output[0].id }] })).rejects.toMatchObject({ status: 404 });
    await expect(stranger.retrieve(id)).rejects.toMatchObject({ status: 404 });
    await expect(stranger.delete(id)).rejects.toMatchObject({ status: 404 });
    expect((await api.retrieve(id)).id).toBe(id);
  });

  test("can be deleted from under a later one, and leave nothing when the last goes", async () => {
    const request = ask("One.");
    const [first, thread] = [await request, await threadOf(request)];
    const second = await ask("Two.", { previous_response_id: first.id });
    await api.delete(first.id);
    await expect(ask("Lost.", { previous_response_id: first.id })).rejects.toMatchObject(unknownParent);
    const third = await ask("Three.", { previous_response_id: second.id });
    expect(heard(world.sims.anthropic)[0]).toBe("One.");
    for (const { id } of [third, second]) await api.delete(id);
    expect(await rowsOf(thread)).toEqual([]);
  });

  test("go with their thread", async () => {
    const thread = await threadOf(ask("Forget me."));
    expect(await rowsOf(thread)).not.toEqual([]);
    const deleted = await gateway.api(`/api/threads/${encodeURIComponent(thread)}`, { method: "DELETE" });
    expect(deleted.status, await deleted.text()).toBe(200);
    expect(await rowsOf(thread)).toEqual([]);
  });

  test.each(["chains ids", "resends everything"])("hold each input once when a client %s", async (manner) => {
    let [history, last, thread]: any[] = [[], undefined, undefined];
    for (let turn = 0; turn < 6; turn++) {
      world.sims.anthropic.reply(`Answer ${turn}.`);
      const next = { role: "user", content: `needle ${turn}` };
      const request =
        manner === "chains ids" ? ask([next], { previous_response_id: last?.id }) : ask([...history, next]);
      [last, thread] = [await request, await threadOf(request)];
      history.push(next, ...last.output);
    }
    expect(JSON.stringify(await rowsOf(thread)).match(/needle/g)).toHaveLength(6);
  });

  test("expire after 30 days, each by its own age", async () => {
    const request = ask("Old.");
    const [first, thread] = [await request, await threadOf(request)];
    ahead += 29 * DAY_MS;
    const second = await ask("Newer.", { previous_response_id: first.id });
    ahead += 2 * DAY_MS;
    await expect(api.retrieve(first.id)).rejects.toMatchObject({ status: 404 });
    await prune(gateway.services);
    await ask("Newest.", { previous_response_id: second.id });
    expect(heard(world.sims.anthropic)[0]).toBe("Old.");
    ahead += 31 * DAY_MS;
    await prune(gateway.services);
    expect(await rowsOf(thread)).toEqual([]);
  });
});
