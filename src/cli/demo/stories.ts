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
  /** What happens to the models whose names start so, after the first command. */
  readonly outage?: { readonly models: string; readonly fault: Fault };
}

export interface Story {
  readonly project: string;
  readonly runs: readonly Run[];
}

export const GPT = "openai/gpt-5";
export const CLAUDE = "anthropic/claude-sonnet-4-5";
export const GEMINI = "google/gemini-3-pro-preview";
export const CHATGPT = "chatgpt/gpt-5";
const CHATGPT_CODEX = "chatgpt/gpt-5-codex";
export const COMBO = "smart";

export const STORIES: readonly Story[] = [
  {
    project: "demo-shop",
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
    project: "demo-shop",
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
    project: "demo-docs",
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
    project: "demo-shop",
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
    project: "demo-docs",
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
];
