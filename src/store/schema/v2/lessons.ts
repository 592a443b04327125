export function lessonsSchema(): string[] {
  return [
    // `id` is a digest of `scope` and `mend`. `scope` stands for a protocol, a destination and a model.
    `CREATE TABLE lessons (
      tenant TEXT NOT NULL,
      id TEXT NOT NULL,
      scope TEXT NOT NULL,
      mend TEXT NOT NULL,
      provider TEXT NOT NULL,
      model TEXT NOT NULL,
      learned_at BIGINT NOT NULL,
      PRIMARY KEY (tenant, id)
    )`,
  ];
}
