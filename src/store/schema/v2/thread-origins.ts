export function threadOriginsSchema(): string[] {
  return [
    // JSON: the gateway tools that the thread began with. Null for none, or in a thread of version 1, which has `recall`.
    "ALTER TABLE threads ADD COLUMN tools TEXT",
    // The client key whose limits hold for the thread's content. Empty for none, and null if that is not known.
    "ALTER TABLE threads ADD COLUMN key_id TEXT",
  ];
}
