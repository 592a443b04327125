import { expect, test } from "vitest";
import { describeStores } from "../support/stores.ts";
import { commit, entrance } from "./samples.ts";

const tenant = "default";
const lesson = (id: string, provider = "a") => ({ id, scope: "s", mend: "{}", provider, model: "m" });

describeStores("lessons", (stores) => {
  test("each change shows in the next snapshot of any thread of the tenant", async () => {
    const store = await stores.open();
    const stamp = async () => (await store.enterThread(entrance("other"))).record.lessonsStamp;
    const stamps = [await stamp()];
    await store.enterThread(entrance("t"));
    for (const at of [2 ** 41, 2 ** 41 + 1]) {
      await store.commitTurn(commit("t", { lessons: [lesson("1"), lesson("2", "b")] }, at));
      stamps.push(await stamp());
    }
    expect(await store.forgetLessons({ tenant, provider: "b" })).toBe(1);
    stamps.push(await stamp());
    expect(new Set(stamps).size).toBe(4);
    expect(await store.listLessons({ tenant })).toEqual([{ ...lesson("1"), learnedAt: 2 ** 41 + 1 }]);
  });

  test("a tenant keeps its newest 500, whatever another learns", async () => {
    const store = await stores.open();
    await store.saveLessons({ tenant: "acme", at: 1, lessons: [lesson("old")] });
    await store.saveLessons({ tenant, at: 1, lessons: [lesson("old")] });
    await store.saveLessons({ tenant, at: 2, lessons: Array.from({ length: 500 }, (_, n) => lesson(`${n}`)) });
    expect(await store.listLessons({ tenant })).toHaveLength(500);
    expect(await store.listLessons({ tenant, id: "old" })).toEqual([]);
    expect(await store.listLessons({ tenant: "acme" })).toHaveLength(1);
  });
});
