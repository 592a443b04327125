/** HTTP headers as Node and undici give them: names in lower case. */
export type Headers = Readonly<Record<string, string | string[] | undefined>>;

/** A header's first value, unless it is absent or empty. */
export function header(headers: Headers, name: string): string | undefined {
  const value = headers[name];
  return (Array.isArray(value) ? value[0] : value) || undefined;
}
