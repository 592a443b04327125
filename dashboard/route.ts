import { useEffect, useState } from "preact/hooks";

export const PAGES = ["overview", "turns", "threads", "memory", "providers"] as const;
export type Page = (typeof PAGES)[number];

export interface Route {
  readonly page: Page;
  readonly query: URLSearchParams;
}

export type Query = Record<string, string | number | undefined>;

/** Empty if no value is set, else with its question mark. */
export function queryString(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return given.length === 0 ? "" : `?${new URLSearchParams(given)}`;
}

export const linkTo = (page: Page, query: Query = {}) => `#/${page}${queryString(query)}`;

function currentRoute(): Route {
  const [, name, query] = /^#\/(\w+)(\?.*)?$/.exec(location.hash) ?? [];
  return { page: PAGES.find((page) => page === name) ?? "overview", query: new URLSearchParams(query) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
