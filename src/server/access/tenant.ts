/** The tenant of every request that comes without a client key. */
export const DEFAULT_TENANT = "default";
