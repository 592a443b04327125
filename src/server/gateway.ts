import type { ConfigInput } from "../config/schema.ts";
import type { OnPayload } from "../providers/send.ts";

export const DEFAULT_HOST = "127.0.0.1";
export const DEFAULT_PORT = 4747;

export interface GatewayOptions {
  /** The folder of the config, the store and the admin token. Default: `THROUGHLINE_HOME`, else `~/.throughline`. */
  readonly home?: string;
  /** In place of the home's `config.json`. */
  readonly config?: ConfigInput;
  /** Default: `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Default: 127.0.0.1. Any but a loopback address needs a client key to exist. */
  readonly host?: string;
  /** Default: 4747. With 0, a free one is chosen. */
  readonly port?: number;
  /** May edit each request on its way to a provider. */
  readonly onPayload?: OnPayload;
}

export interface Gateway {
  /** Where it listens, such as `http://127.0.0.1:4747`. */
  readonly url: string;
  /** Refuses new turns, lets running ones finish, and releases everything. With `force`, they are cancelled. */
  close(options?: { readonly force?: boolean }): Promise<void>;
}
