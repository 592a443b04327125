/**
 * A copy with some changes, for an object that is kept for as long as its thread. To `{ ...object, more }`, V8 gives a
 * shape of its own each time, which takes more memory than the object and slows down all code that reads it.
 */
export function amended<Value extends object>(object: Value, changes: Partial<Value>): Value {
  return Object.assign({}, object, changes);
}
