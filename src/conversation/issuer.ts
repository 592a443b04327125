import type { Protocol } from "./items.ts";

/** Who issued an opaque value. It survives a restart and holds no secret. */
export interface Issuer {
  readonly provider: string;
  readonly protocol: Protocol;
  /** A digest of the normalized base URL. */
  readonly destination: string;
  readonly model: string;
  /** An OAuth account's id, a keyed digest of an API key, or a constant where there is no credential. */
  readonly account: string;
  /** Set where thinking stays valid at every other destination with the same signer. */
  readonly signer?: "anthropic";
}

export const nameOf = ({ provider, model }: Issuer): string => `${provider}/${model}`;
