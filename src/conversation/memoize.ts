export * from "../memo/memoize.ts";
