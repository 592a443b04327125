export const COUNTS = [
  "values sent to the wrong issuer",
  "values sent to the wrong tenant",
  "content at a target that was not allowed",
  "values lost",
  "history lost or doubled",
  "steering lost",
  "steering doubled",
  "steering out of order",
  "streams with no ending",
  "streams with two endings",
  "stuck threads",
  "refresh tokens spent twice",
  "calls unasked or paid for twice",
  "requests that a provider refused",
  "gateways that crashed",
] as const;

export type Count = (typeof COUNTS)[number];
export type Violation = readonly [count: Count, detail: string];
