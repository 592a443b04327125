/** A client key, without its secret. A null limit is no limit. */
export interface ClientKey {
  readonly id: string;
  readonly tenant: string;
  readonly name: string | null;
  readonly models: readonly string[] | null;
  readonly requestsPerMinute: number | null;
  readonly concurrency: number | null;
  readonly dailyCapUsd: number | null;
  readonly createdAt: number;
  readonly revokedAt: number | null;
}
