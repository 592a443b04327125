import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useState } from "preact/hooks";

export const PAGES = ["overview", "turns", "threads", "memory", "providers", "routing"] as const;
export type Page = (typeof PAGES)[number];

export type Query = Record<string, string | number | undefined>;

/** All that decides what a page shows is in its address, so that it can be linked to. */
export interface Route {
  readonly page: Page;
  readonly query: Readonly<Record<string, string | undefined>>;
  readonly place: Place;
}

/** How one entry of the browser's history was left, for when Back returns to it. */
interface Place {
  /** What its components were showing, each under a key of its own. */
  readonly shown: Map<string, unknown>;
  scrollY?: number;
  /** The address of the link by which it was left. */
  exit?: string;
}

const MOST_PLACES = 30;
const places = new Map<number, Place>();
const MOVED = "route-moved";

/** Empty if no value is set, else with its question mark. */
export function queryString(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return given.length === 0 ? "" : `?${new URLSearchParams(given)}`;
}

export const linkTo = (page: Page, query: Query = {}) => `#/${page}${queryString(query)}`;

export function pick(query: Route["query"], names: readonly string[]): Route["query"] {
  return Object.fromEntries(names.map((name) => [name, query[name]]));
}

/** Stays on the page, at the same scroll position. A list starts again from its top row. */
export function changeQuery(changes: Query, how: "pushState" | "replaceState" = "pushState"): void {
  const { page, query } = currentRoute();
  history[how](
    how === "pushState" ? null : history.state,
    "",
    linkTo(page, { ...query, after: undefined, ...changes }),
  );
  currentRoute().place.scrollY = scrollY;
  dispatchEvent(new Event(MOVED));
}

/** What has been deleted must not come back with the Back button. */
export function forgetWhatWasShown(): void {
  for (const { shown } of places.values()) shown.clear();
}

function currentRoute(): Route {
  const [, name, query] = /^#\/(\w+)(\?.*)?$/.exec(location.hash) ?? [];
  if (typeof history.state !== "number") history.replaceState(Math.random(), "");
  const place = places.get(history.state) ?? { shown: new Map() };
  places.delete(history.state);
  places.set(history.state, place);
  for (const old of [...places.keys()].slice(0, -MOST_PLACES)) places.delete(old);
  const page = PAGES.find((page) => page === name) ?? "overview";
  return { page, query: Object.fromEntries(new URLSearchParams(query)), place };
}

export const RouteContext = createContext<Route>({ page: "overview", query: {}, place: { shown: new Map() } });

export const useRoute = () => useContext(RouteContext);

/** Follows the address. A new page starts at its top, and one that is returned to is as it was left. */
export function useNavigation(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    history.scrollRestoration = "manual";
    const follow = () => setRoute(currentRoute());
    follow();
    for (const event of ["hashchange", MOVED]) addEventListener(event, follow);
    return () => {
      for (const event of ["hashchange", MOVED]) removeEventListener(event, follow);
      // The next to sign in may find another gateway at this address.
      places.clear();
    };
  }, []);

  const { place } = route;
  useLayoutEffect(() => {
    const exit = [...document.querySelectorAll<HTMLAnchorElement>("main a")].find(({ href }) => href === place.exit);
    (exit ?? (place.scrollY === undefined ? document.querySelector("main") : null))?.focus({ preventScroll: true });
    scrollTo(0, place.scrollY ?? 0);
    const note = ({ type, target }: Event) => {
      if (places.get(history.state) !== place) return;
      place.scrollY = scrollY;
      if (type === "click" && target instanceof Element) place.exit = target.closest("a")?.href;
    };
    for (const event of ["scroll", "click"]) addEventListener(event, note, true);
    return () => {
      for (const event of ["scroll", "click"]) removeEventListener(event, note, true);
    };
  }, [place]);
  return route;
}

/** State that belongs to the current entry of the history. */
export function useShown<Value>(key: string): [Value | undefined, (value: Value | undefined) => void] {
  const { shown } = useRoute().place;
  const [, render] = useState({});
  const set = (value: Value | undefined) => {
    shown.set(key, value);
    render({});
  };
  return [shown.get(key) as Value | undefined, set];
}
