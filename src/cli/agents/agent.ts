import type { Launch } from "../../config/launch.ts";
import type { Document, Setting, SettingsFormat } from "./settings.ts";

/** The variable that holds a client key, for a gateway that has keys. */
export const KEY_VARIABLE = "THROUGHLINE_KEY";
export const KEY_HEADER = "x-throughline-key";
export const PROJECT_HEADER = "x-throughline-project";

export interface ListedModel {
  id: string;
  name: string;
  contextWindow?: number;
  maxOutputTokens?: number;
  images?: boolean;
  /** Absent if that is not known. */
  reasoning?: boolean;
  efforts?: readonly string[];
}

export interface ChosenModel extends ListedModel {
  provider: string;
  protocol: string;
  /** Whether Claude Code's auto mode gets verdicts on it. */
  checksCalls?: boolean;
}

/** What an agent needs to know in order to work through the gateway. */
export interface Connection {
  /** The gateway's address, with no closing slash. */
  url: string;
  /** Empty in a lasting set-up. */
  launch: Launch;
  /** Whether the agent may be told to wait out a limit. */
  waits: boolean;
  /** Whether it is someone else's gateway, and whether that is to get the client key alone. */
  isRemote: boolean;
  withholdsLogin: boolean;
  models: ListedModel[];
  /** Absent when the agent's own default will do. */
  model?: ChosenModel;
  /** Whether the model is reached only with the agent's own login. An agent that has none must then ask for one. */
  needsLogin: boolean;
  key?: string;
  /** Percent-encoded. Absent in a lasting set-up, which serves every project. */
  project?: string;
}

export interface Invocation {
  args: string[];
  env: Record<string, string>;
}

export interface Agent {
  command: string;
  title: string;
  /** The npm package that installs it. */
  package: string;
  /** The provider types that serve the agent's own models. */
  ownProviderTypes: string[];
  /** The model that the user's own settings choose. */
  savedModel(): string | undefined;
  /** `scratch` is a private folder that lasts as long as the run. */
  launch(connection: Connection, args: string[], scratch: string): Invocation | Promise<Invocation>;
  /** The agent's own arguments for going on with a thread. */
  resumeArgs(thread: string): string[];
}

/** An agent whose connection can be made lasting, in its own settings file. */
export interface ConfigurableAgent extends Agent {
  format: SettingsFormat;
  settingsFile(): string;
  /** Whether planning has to ask the agent. If not, its editor extension alone can be set up. */
  setupNeedsCommand: boolean;
  /** The ids of the conversations that it could resume. */
  sessions(): Promise<Set<string>>;
  /** Where in that file the gateway's address goes. */
  addressPath: Setting["path"];
  /** `own` is the user's settings without ours. Files that the settings refer to are named inside `folder`. */
  plan(connection: Connection, own: Document, folder: string): Plan;
  /** What the user must hear, about earlier conversations, before the settings go from `before` to `after`. */
  warnings(before: Document, after: Document): Promise<string[]>;
}

export interface Plan {
  settings: Setting[];
  /** Content by path. */
  files: Record<string, string>;
}
