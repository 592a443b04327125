import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import type { TestGateway } from "../support/gateway.ts";

const BROWSERS = [
  process.env.THROUGHLINE_TEST_CHROMIUM,
  "/usr/bin/chromium",
  "/usr/bin/chromium-browser",
  "/usr/bin/google-chrome",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
  chromium.executablePath(),
];

const executablePath = BROWSERS.find((path) => path && existsSync(path));
const missing = "no Chromium was found; THROUGHLINE_TEST_CHROMIUM can name one";

let browser: Browser;
let built: Promise<unknown> | undefined;

async function buildDashboard() {
  const { build } = await import("vite");
  const root = fileURLToPath(new URL("../../dashboard", import.meta.url));
  // Other test files may be reading dist/ meanwhile.
  return build({ root, build: { emptyOutDir: false } });
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const confirm = (page: Page, name: string) => page.getByRole("dialog").getByRole("button", { name }).click();
export const go = (page: Page, name: string) => page.getByRole("navigation").getByRole("link", { name }).click();
export const see = (page: Page, text: string | RegExp) =>
  page.getByText(text).filter({ visible: true }).first().waitFor();
export const save = (page: Page, name = "Save") =>
  confirm(page, name).then(() => page.getByRole("dialog").waitFor({ state: "detached" }));

export async function signInLink(gateway: Pick<TestGateway, "api" | "url">) {
  const { code }: any = await (await gateway.api("/api/sign-in-codes", { method: "POST" })).json();
  return `${gateway.url}/#code=${code}`;
}

export function describeInChromium(name: string, suite: () => void) {
  const skip = !executablePath && process.env.THROUGHLINE_TEST_NO_SKIP !== "1";
  describe.skipIf(skip)(skip ? `${name} (${missing})` : name, () => {
    beforeAll(async () => {
      if (!executablePath) throw new Error(`THROUGHLINE_TEST_NO_SKIP is set, but ${missing}.`);
      built ??= buildDashboard();
      await built;
      browser = await chromium.launch({
        executablePath,
        args: [
          "--no-proxy-server",
          "--disable-gpu",
          "--disable-software-rasterizer",
          "--disable-quic",
          "--disable-background-networking",
          "--disable-component-update",
          "--disable-sync",
        ],
      });
    });
    afterAll(() => browser?.close());
    suite();
  });
}

/** The test fails if the page throws, breaks its content security policy, or asks anyone but the gateway. */
export async function openPage(link: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ locale: "en-US", ...options });
  const page = await context.newPage();
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load")) problems.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(link).origin) problems.push(request.url());
  });
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
  });
  await page.goto(link);
  return page;
}
