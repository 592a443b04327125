import type { ThreadDescription, ThreadView } from "../../inbox/thread-views.ts";
import { GatewayRefusal } from "../gateway-client.ts";
import { type Api, queryOf, withTenantApi } from "../routing/with-api.ts";

const MOST_IN_A_PAGE = 1_000;

interface ListQuery {
  /** Every tenant's that the caller may see, if absent. */
  tenant?: string;
  idPrefix?: string;
  limit?: number;
}

/** One tenant's threads, through the management API. */
export class Threads {
  readonly tenant: string;
  readonly #api: Api;

  constructor(api: Api, tenant: string) {
    this.#api = api;
    this.tenant = tenant;
  }

  /** Those that have had a prompt, newest first. */
  async list({ limit = MOST_IN_A_PAGE, ...filters }: ListQuery): Promise<ThreadView[]> {
    const found: ThreadView[] = [];
    let after: string | undefined;
    do {
      const query = queryOf({
        ...filters,
        withRun: "true",
        after,
        limit: Math.min(limit - found.length, MOST_IN_A_PAGE),
      });
      const page = await this.#api<{ threads: ThreadView[]; next?: string }>("GET", `/threads${query}`);
      found.push(...page.threads);
      after = page.next;
    } while (after !== undefined && found.length < limit);
    return found;
  }

  async find(id: string): Promise<ThreadDescription | undefined> {
    if (!/^\P{Cc}{1,1000}$/u.test(id)) return undefined;
    return this.call<ThreadDescription>("GET", [id]).catch((error) => {
      if (error instanceof GatewayRefusal && error.status === 404) return undefined;
      throw error;
    });
  }

  /** `steps` follow `/threads` in the path. */
  call<Reply>(method: string, steps: string[], body?: unknown): Promise<Reply> {
    const path = steps.map(encodeURIComponent).join("/");
    return this.#api(method, `/threads/${path}${queryOf({ tenant: this.tenant })}`, body);
  }
}

/** On this machine it works on the store, not through a gateway, so it makes no difference whether one is up. */
export function withThreads<Result>(tenant: string | undefined, work: (threads: Threads) => Promise<Result>) {
  return withTenantApi((api, own) => work(new Threads(api, tenant ?? own)), { direct: true });
}
