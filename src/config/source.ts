import { FailureError, failureOf } from "../conversation/failure.ts";
import { asFields, type Fields } from "../wire/unknown.ts";
import { type Change, editDocument, parseDocument } from "./document.ts";
import type { Home } from "./home.ts";
import { ConfigError, describeMistake } from "./mistakes.ts";
import { resolveConfig } from "./resolve.ts";
import type { Config, ConfigInput } from "./schema.ts";
import { readFileIfPresent, replaceFile } from "./write-file.ts";

export interface ConfigSource {
  /** The last good config. */
  current(): Config;
  /** The same as it was written: no defaults, and variables by name. It may hold keys. */
  written(): Fields;
  /** Why the file is not the config in force, if it is not. */
  problem(): string | undefined;
  /**
   * Saves the changes that `decide` makes of the latest config, and applies them at once. If it rejects, nothing has
   * changed; a `ConfigError` means that the result would have been invalid. `review` may throw to the same effect.
   */
  edit(decide: Decide, review?: Review): Promise<Config>;
  /** Calls back after each change, until the returned function is called. */
  watch(listener: (config: Config) => void): () => void;
  /** Takes up what changed elsewhere, as also happens by itself every second. Never rejects. */
  reload(): Promise<void>;
  /** From now on edits are kept in a store that several nodes share, and laid over each node's file. */
  share(shared: SharedChanges): Promise<void>;
  close(): void;
}

type Decide = (written: Fields) => readonly Change[];
type Review = (before: Loaded, after: Loaded) => void;

interface Overlay {
  readonly revision: number;
  readonly changes: readonly Change[];
}

export interface SharedChanges {
  read(): Promise<Overlay>;
  /** False if another node has written since `revision`. */
  write(revision: number, changes: readonly Change[]): Promise<boolean>;
}

export interface ConfigSourceOptions {
  readonly home: Home;
  readonly env?: NodeJS.ProcessEnv;
  /** In place of the file. Edits then last as long as the process. */
  readonly config?: ConfigInput;
  /** Gets the warnings of each reload. Those of the first load are in `current().warnings`. */
  warn?(message: string): void;
}

const POLL_MS = 1000;
const EDIT_TRIES = 20;

/** Reads the config once. Throws a `ConfigError` that names the line or key of each mistake. */
export function loadConfig(home: Home, env: NodeJS.ProcessEnv = process.env): Config {
  return build(readConfigFile(home), [], home.configFile, env).config;
}

/** Throws like `loadConfig`. After that, a bad file only warns. */
export function openConfigSource(options: ConfigSourceOptions): ConfigSource {
  return new Source(options);
}

interface Loaded {
  readonly text: string;
  readonly written: Fields;
  readonly config: Config;
}

class Source implements ConfigSource {
  readonly #options: ConfigSourceOptions;
  readonly #listeners = new Set<(config: Config) => void>();
  readonly #timer: NodeJS.Timeout;
  #loaded: Loaded;
  #seen: string;
  #problem: string | undefined;
  #shared: SharedChanges | undefined;
  #overlay: Overlay = { revision: 0, changes: [] };
  #polling = false;
  #cutOff = false;

  constructor(options: ConfigSourceOptions) {
    this.#options = options;
    this.#seen = options.config ? JSON.stringify(options.config, null, 2) : readConfigFile(options.home);
    this.#loaded = this.#build(this.#seen, []);
    // Polled, since file events get lost with editors that rename, with symlinks and on mounted volumes.
    this.#timer = setInterval(() => void this.#poll(), POLL_MS).unref();
  }

  current(): Config {
    return this.#loaded.config;
  }

  written(): Fields {
    return this.#loaded.written;
  }

  problem(): string | undefined {
    return this.#problem;
  }

  async edit(decide: Decide, review?: Review): Promise<Config> {
    if (this.#shared) return this.#editShared(this.#shared, decide, review);
    const before = this.#build(this.#readText(), []);
    const text = editDocument(before.text, decide(before.written));
    const loaded = this.#build(text, [], true);
    review?.(before, loaded);
    if (!this.#options.config && text !== before.text) saveConfigFile(this.#options.home, text);
    this.#seen = text;
    this.#problem = undefined;
    return this.#adopt(loaded);
  }

  watch(listener: (config: Config) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async reload(): Promise<void> {
    const overlay = await this.#readShared();
    const moved = overlay !== undefined && overlay.revision > this.#overlay.revision;
    if (moved) this.#overlay = overlay;
    try {
      const text = this.#readText();
      // An editor may empty or remove the file as it saves. That must not switch, for a moment, to detected providers.
      const midSave = text === "" && this.#seen !== "";
      this.#seen = text;
      const unchanged = text === this.#loaded.text && this.#problem === undefined;
      if ((midSave || unchanged) && !moved) return;
      this.#adopt(this.#build(text, this.#overlay.changes));
      this.#problem = undefined;
    } catch (error) {
      const problem = error instanceof Error ? error.message : String(error);
      if (problem !== this.#problem) this.#options.warn?.(`${problem}\nThe last good config stays in force.`);
      this.#problem = problem;
      if (moved) this.#layOverLastGood();
    }
  }

  async share(shared: SharedChanges): Promise<void> {
    this.#overlay = await shared.read();
    this.#shared = shared;
    this.#adopt(this.#build(this.#loaded.text, this.#overlay.changes));
  }

  close(): void {
    clearInterval(this.#timer);
    this.#listeners.clear();
  }

  /** While the store is down, or holds what this node cannot decrypt, the last changes read stay in force. */
  async #readShared(): Promise<Overlay | undefined> {
    try {
      const overlay = await this.#shared?.read();
      this.#cutOff = false;
      return overlay;
    } catch (error) {
      if (!this.#cutOff) this.#options.warn?.(`The shared settings cannot be read. ${failureOf(error).message}`);
      this.#cutOff = true;
      return undefined;
    }
  }

  async #poll(): Promise<void> {
    if (this.#polling) return;
    this.#polling = true;
    await this.reload();
    this.#polling = false;
  }

  async #editShared(shared: SharedChanges, decide: Decide, review?: Review): Promise<Config> {
    for (let tries = 0; tries < EDIT_TRIES; tries++) {
      await this.reload();
      const { revision, changes: earlier } = this.#overlay;
      const { text } = this.#loaded;
      const written = asFields(parseDocument(editDocument(text, earlier), "config").value) ?? {};
      const changes = decide(written).reduce(supersede, earlier);
      const loaded = this.#build(text, changes, true);
      review?.({ text, written, config: this.current() }, loaded);
      if (!(await shared.write(revision, changes))) continue;
      if (this.#overlay.revision > revision) return this.current();
      this.#overlay = { revision: revision + 1, changes };
      return this.#adopt(text === this.#loaded.text ? loaded : this.#build(this.#loaded.text, changes));
    }
    throw new ConfigError("Other nodes keep changing the settings. Try again.");
  }

  /** A node whose own file is broken must still follow the others, above all when a switch is turned off. */
  #layOverLastGood(): void {
    try {
      this.#adopt(this.#build(this.#loaded.text, this.#overlay.changes));
    } catch {
      // The shared changes are themselves what does not fit here, and `problem` says so.
    }
  }

  #readText(): string {
    return this.#options.config ? this.#seen : readConfigFile(this.#options.home);
  }

  #build(text: string, changes: readonly Change[], proposed = false): Loaded {
    const { config, home, env = process.env } = this.#options;
    return build(text, changes, config || proposed ? undefined : home.configFile, env);
  }

  #adopt(loaded: Loaded): Config {
    const { warnings: known, store } = this.#loaded.config;
    if (store.url !== loaded.config.store.url) this.#options.warn?.("A new store.url applies only after a restart.");
    this.#loaded = loaded;
    for (const warning of loaded.config.warnings) if (!known.includes(warning)) this.#options.warn?.(warning);
    for (const listener of this.#listeners) listener(loaded.config);
    return loaded.config;
  }
}

function readConfigFile(home: Home): string {
  try {
    return readFileIfPresent(home.configFile) ?? "";
  } catch (cause) {
    throw new ConfigError(`${home.configFile} cannot be read: ${(cause as Error).message}`, { cause });
  }
}

function saveConfigFile(home: Home, text: string): void {
  try {
    replaceFile(home.configFile, text);
  } catch (cause) {
    const message = `${home.configFile} cannot be written, so nothing has changed: ${(cause as Error).message}`;
    throw new FailureError({ kind: "internal", message }, { cause });
  }
}

/** Lines are named only where there is a file that has them. */
function build(text: string, changes: readonly Change[], file: string | undefined, env: NodeJS.ProcessEnv): Loaded {
  const document = parseDocument(text, file ?? "config");
  const value = changes.length === 0 ? document.value : parseDocument(editDocument(text, changes), "config").value;
  const config = resolveConfig(value, env, file === undefined ? describeMistake : document.describe);
  return { text, written: asFields(value) ?? {}, config };
}

/** A change makes the earlier ones at or under its path pointless, which keeps the list bounded. */
function supersede(earlier: readonly Change[], change: Change): readonly Change[] {
  return [...earlier.filter(({ path }) => !change.path.every((key, at) => path[at] === key)), change];
}
