import type { Fault } from "../../simulator/index.ts";

/** One prompt, and how the simulated model works through it. */
export interface Run {
  /** As the client asks for it. */
  readonly model: string;
  readonly prompt: string;
  readonly commands: readonly string[];
  readonly answer: string;
  /** What the model looks up before it starts. */
  readonly recall?: string;
  /** Posted to the inbox after the first command. */
  readonly steer?: string;
  /** How long the user is away before this prompt. */
  readonly pauseMinutes?: number;
  /** A tool that the client offers from this prompt on, as when an MCP server connects. */
  readonly newTool?: string;
  /** The branch that the client's instructions name from this prompt on. */
  readonly branch?: string;
  /** What happens to the models whose names start so, after the first command. */
  readonly outage?: { readonly models: string; readonly fault: Fault };
}

export interface Story {
  readonly project: string;
  readonly runs: readonly Run[];
}

export const GPT = "openai/gpt-5";
export const CLAUDE = "anthropic/claude-sonnet-4-5";
export const GEMINI = "google/gemini-3.1-pro-preview";
export const CHATGPT = "chatgpt/gpt-5";
const CHATGPT_CODEX = "chatgpt/gpt-5-codex";
export const KIMI = "kimi/kimi-k2-thinking";
export const IN_HOUSE = "in-house/qwen3-coder-30b";
export const COMBO = "smart";
export const PLAN_FIRST = "plan-first";

const SHOP = "demo-shop";
const DOCS = "demo-docs";
export const CLIENT_WORK = "demo-client-portal";

export const STORIES: readonly Story[] = [
  {
    project: SHOP,
    runs: [
      {
        model: COMBO,
        prompt: "Find out why checkout times out under load.",
        commands: ["npm run load-test", "cat src/db/pool.ts", "git log -5 src/db"],
        answer: "The connection pool holds only 5 connections. I raised POOL_SIZE to 40, and checkout now keeps up.",
        outage: { models: "gpt", fault: "overloaded" },
      },
    ],
  },
  {
    project: SHOP,
    runs: [
      {
        model: CLAUDE,
        prompt: "Add an index on orders.customer_id and run the migration.",
        commands: ["ls migrations", "cat config/database.yml", "npm run migrate"],
        answer: "The index is in migrations/0042_orders_customer.sql, and I ran it on the staging database.",
        steer: "Use the staging database.",
      },
    ],
  },
  {
    project: DOCS,
    runs: [
      {
        model: GPT,
        prompt: "Draft the release notes from the merged changes.",
        commands: ["git log --merges", "cat CHANGELOG.md"],
        answer: "The draft is in docs/releases/2.4.md.",
      },
      {
        model: GEMINI,
        prompt: "Check every link in the draft.",
        commands: ["npm run check-links"],
        answer: "One link to the upgrade guide was broken, and is fixed.",
      },
      {
        model: GPT,
        prompt: "Now publish the release notes.",
        commands: ["npm run docs:publish"],
        answer: "The release notes are published.",
      },
    ],
  },
  {
    project: SHOP,
    runs: [
      {
        model: GEMINI,
        prompt: "What did we change to fix checkout? Add a test for it.",
        recall: "checkout connection pool",
        commands: ["cat test/checkout.test.ts", "npm test"],
        answer: "We raised POOL_SIZE to 40. A test now fails if checkout waits for a connection.",
      },
    ],
  },
  {
    project: DOCS,
    runs: [
      {
        model: CHATGPT,
        prompt: "Fix the typos in the installation guide.",
        commands: ["cat docs/install.md"],
        answer: "I fixed three typos in docs/install.md.",
      },
      // The dashboard's switch for models decides whether the reasoning comes along.
      {
        model: CHATGPT_CODEX,
        prompt: "Test the commands in the guide.",
        commands: ["npm run test:docs"],
        answer: "Every command in the guide works.",
      },
    ],
  },
  {
    project: CLIENT_WORK,
    runs: [
      {
        model: CLAUDE,
        prompt: "Move the invoice export from CSV to the new reporting API.",
        commands: ["rg exportInvoices", "cat src/invoices/export.ts", "npm test invoices"],
        answer: "The export now calls the reporting API, and its tests pass.",
      },
      {
        model: CLAUDE,
        prompt: "Look up the ticket, and check that we cover all of it.",
        newTool: "tracker_get_issue",
        commands: ["git diff --stat"],
        answer: "The ticket also asks for credit notes, which I have added.",
      },
      {
        model: CLAUDE,
        prompt: "I have made a branch for it. Commit the change.",
        branch: "invoice-export",
        commands: ["git commit -a"],
        answer: "It is committed on invoice-export.",
      },
      {
        model: CLAUDE,
        prompt: "Back from lunch. Open the pull request.",
        pauseMinutes: 35,
        commands: ["gh pr create --fill"],
        answer: "The pull request is open.",
      },
    ],
  },
  {
    project: CLIENT_WORK,
    runs: [
      {
        model: IN_HOUSE,
        prompt: "List the customers in the fixtures that look like real people.",
        commands: ["ls test/fixtures", "head test/fixtures/customers.json"],
        answer: "Two do. I replaced both with made-up ones.",
      },
    ],
  },
  // The past ends soon after the next two, so that the cooldown is still there when the dashboard opens.
  {
    project: SHOP,
    runs: [
      {
        model: PLAN_FIRST,
        prompt: "Upgrade the payment SDK and fix what breaks.",
        commands: ["npm install payments@latest", "npm run typecheck", "npm test"],
        answer: "The SDK is upgraded. Two calls needed the new idempotency key.",
        outage: { models: "kimi", fault: { type: "rate_limit", retryAfterSeconds: 7_200 } },
      },
    ],
  },
  {
    project: SHOP,
    runs: [
      {
        model: PLAN_FIRST,
        prompt: "Remove the feature flags that are on everywhere.",
        commands: ["rg isEnabled", "npm test"],
        answer: "Four flags are gone, with their dead branches.",
      },
    ],
  },
];
