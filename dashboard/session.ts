import { useEffect, useState } from "preact/hooks";

// The token lasts as long as the tab: another program may one day be served from the same port.
const TOKEN = "admin-token";
const CHANGED = "session-changed";

export const storedToken = () => sessionStorage.getItem(TOKEN);

let refused = false;

/** Signing out also throws away the drafts. */
export function storeToken(token: string | null): void {
  refused = false;
  if (token === null) sessionStorage.clear();
  else sessionStorage.setItem(TOKEN, token);
  dispatchEvent(new Event(CHANGED));
}

/** The gateway no longer takes the token, as happens when the demo starts anew. */
export function endSession(): void {
  refused = true;
  sessionStorage.removeItem(TOKEN);
  dispatchEvent(new Event(CHANGED));
}

export type Session = "signing_in" | "signed_in" | "signed_out" | "link_expired" | "ended";

const linkedCode = () => /^#code=([\w-]+)$/.exec(location.hash)?.[1];
const settled = (): Session => (storedToken() !== null ? "signed_in" : refused ? "ended" : "signed_out");

/** Signs in with the one-time code that `throughline dashboard` puts in the address. */
export function useSession(): Session {
  const [session, setSession] = useState<Session>(linkedCode() ? "signing_in" : settled());
  useEffect(() => {
    const update = () => setSession(settled());
    const redeem = async () => {
      const code = linkedCode();
      if (code === undefined) return;
      history.replaceState(null, "", "#/overview");
      const reply = await fetch("sign-in", { method: "POST", headers: { "x-sign-in-code": code } }).catch(() => {});
      if (reply?.ok) storeToken((await reply.json()).token);
      else setSession(storedToken() === null ? "link_expired" : "signed_in");
    };
    addEventListener(CHANGED, update);
    addEventListener("hashchange", redeem);
    redeem();
    return () => {
      removeEventListener(CHANGED, update);
      removeEventListener("hashchange", redeem);
    };
  }, []);
  return session;
}
