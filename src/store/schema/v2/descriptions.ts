export const descriptionsSchema = (): string[] => [
  // What a model that cannot see reads in place of an image. `text` is null where the image could not be described.
  `CREATE TABLE descriptions (
    tenant TEXT NOT NULL,
    thread TEXT NOT NULL,
    image TEXT NOT NULL,
    text TEXT,
    PRIMARY KEY (tenant, thread, image)
  )`,
];
