import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import type { ConfigSource } from "../config/source.ts";
import type { Jobs } from "../model/jobs.ts";
import type { Observer } from "../observe/observer.ts";
import type { Router } from "../routing/router.ts";
import type { Routing } from "../routing/routing.ts";
import type { Store } from "../store/store.ts";
import type { Turns } from "../turn/ports.ts";
import type { Access } from "./access/access.ts";
import type { HistoryCache } from "./body/history-cache.ts";
import type { Capacity } from "./capacity.ts";
import type { SignInCodes } from "./dashboard/sign-in-codes.ts";
import type { Embedding } from "./embedding.ts";

/** The parts of one gateway, which every route is given. */
export interface Services {
  readonly home: Home;
  readonly env: NodeJS.ProcessEnv;
  readonly store: Store;
  readonly config: ConfigSource;
  readonly turns: Turns;
  readonly jobs: Jobs;
  readonly embedding: Embedding;
  readonly observer: Observer;
  readonly routing: Routing;
  readonly access: Access;
  readonly capacity: Capacity;
  readonly histories: HistoryCache;
  readonly signInCodes: SignInCodes;
  /** Whether the providers and the traffic are simulated. */
  readonly demo: boolean;
  /** The config in force, and the router that goes with it. */
  current(): { config: Config; router: Router };
  /** In epoch milliseconds. */
  now(): number;
  /** Where this node listens. */
  url(): string;
  /** Starts the drain that SIGTERM does, and returns at once. */
  shutDown(): void;
}
