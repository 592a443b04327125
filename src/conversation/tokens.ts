const TOKEN = /(?:^|_)(tl[0-9a-f]{24})$/;

/** An id of our own is a protocol's prefix and one of these: unique, unguessable, and recognizable when it returns. */
export function mintToken(): string {
  const uuid = crypto.randomUUID();
  // A UUID's version and variant digits are not random, so they are skipped.
  return `tl${uuid.slice(0, 8)}${uuid.slice(9, 13)}${uuid.slice(24)}`;
}

/** The token in an id or handle that we minted. */
export function tokenIn(id: string): string | undefined {
  return id.length < 64 ? TOKEN.exec(id)?.[1] : undefined;
}

/** What a client gets in place of a value that it could not carry. */
export const handleOf = (token: string): string => `throughline_${token}`;
