import { join } from "node:path";
import { type Home, locateHome } from "../../config/home.ts";

/** A home of its own, so that nothing simulated mixes with real data. It is emptied when the demo starts and stops. */
export function locateDemoHome(): Home {
  return locateHome(join(locateHome().dir, "throughline-demo.tmp"));
}
