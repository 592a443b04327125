import { type Query, queryString, useRoute } from "../route.ts";

/** Makes the paths of the memory API, for the tenant that the page's address names. */
export function useMemoryPath(): (rest: string, query?: Query) => string {
  const { tenant } = useRoute().query;
  return (rest, query) => `memory/${rest}${queryString({ ...query, tenant })}`;
}
