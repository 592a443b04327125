import { Attached } from "./attached.ts";

/**
 * Remembers a pure function's result for as long as its argument lives. A request that repeats an earlier one's bytes
 * is given the very same objects, so work done per item through this function is done once per thread.
 */
export function memoize<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Attached<Key, Value>();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) {
      value = compute(key);
      known.set(key, value);
    }
    return value;
  };
}

/** The same, for a function of a second argument that rarely changes. Only its latest value is remembered. */
export function memoizeWith<Key extends object, Variant, Value>(
  compute: (key: Key, variant: Variant) => Value,
): (key: Key, variant: Variant) => Value {
  const known = new Attached<Key, { variant: Variant; value: Value }>();
  return (key, variant) => {
    const last = known.get(key);
    if (last !== undefined && last.variant === variant) return last.value;
    const value = compute(key, variant);
    known.set(key, { variant, value });
    return value;
  };
}
