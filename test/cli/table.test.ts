import { expect, test } from "vitest";
import { layOut } from "../../src/cli/table.ts";

const columns = [
  { title: "id", fit: "id", cells: ["019b2f3a-11aa-7000-8000-000000000001", "019b2f3a-12bb-7000-8000-000000000002"] },
  { title: "folder", cells: ["/home/u/code/company/service-1", "/home/u/code/company/service-2"] },
  { title: "note", fit: "minor", cells: ["first of two", "second of two"] },
  { title: "state", fit: "wrap", cells: ["waiting until 03:10 for a/big", "修复登录页面的错误并添加测试"] },
  { title: "cost", align: "right", cells: ["$1,234.56", "$0.01"] },
] satisfies Parameters<typeof layOut>[0];

test("a narrow table keeps ids apart, the end of paths, whole figures and every word of a state", () => {
  expect(layOut(columns, 56).split("\n")).toEqual([
    "ID           FOLDER           STATE                 COST",
    "019b2f3a-11  …pany/service-1  waiting until    $1,234.56",
    "                              03:10 for a/big",
    "019b2f3a-12  …pany/service-2  修复登录页面的       $0.01",
    "                              错误并添加测试",
  ]);
});

test("with room enough nothing is cut, and with too little each row is listed whole", () => {
  for (const room of [200, 30]) {
    for (const cell of columns.flatMap(({ cells }) => cells)) expect(layOut(columns, room)).toContain(cell);
  }
});
