import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { adminToken, PACKAGE_ROOT } from "../../config/home.ts";
import { hasErrorCode } from "../../config/write-file.ts";
import { FailureError } from "../../conversation/failure.ts";
import { header } from "../../wire/headers.ts";
import { unauthenticated } from "../access/access.ts";
import { checkOrigin } from "../access/origin.ts";
import type { Exchange } from "../exchange.ts";
import { respond, respondJson } from "../reply.ts";

/** The page and its files. No other name can reach the disk. */
export const DASHBOARD_PATHS = /^\/(assets\/[\w-]+\.(js|css|svg))?$/;

const FOLDER = new URL("dist/dashboard/", PACKAGE_ROOT);

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

const POLICY = [
  "default-src 'none'",
  ...["script-src", "style-src", "img-src", "connect-src"].map((source) => `${source} 'self'`),
  ...["base-uri", "form-action", "frame-ancestors", "trusted-types"].map((directive) => `${directive} 'none'`),
  // With no policy allowed above, no string can ever be parsed as markup.
  "require-trusted-types-for 'script'",
].join("; ");

export async function serveDashboard({ path, response }: Omit<Exchange, "caller">): Promise<void> {
  const isPage = path === "/";
  const file = isPage ? "index.html" : path.slice(1);
  const body = await readFile(new URL(file, FOLDER), "utf8").catch((error) => {
    if (!hasErrorCode(error, "ENOENT")) throw error;
    const message = isPage ? "The dashboard has not been built. Run `npm run build`." : `There is no file ${path}.`;
    throw new FailureError({ kind: "not_found", message });
  });
  const headers = {
    "content-type": `${TYPES[extname(file)]}; charset=utf-8`,
    // An asset's name holds a digest of its content.
    "cache-control": isPage ? "no-cache" : "max-age=31536000, immutable",
    "content-security-policy": POLICY,
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
  };
  respond(response, 200, headers, body);
}

export async function serveSignIn({ services, request, response }: Omit<Exchange, "caller">): Promise<void> {
  checkOrigin(request.headers);
  if (!services.signInCodes.redeem(header(request.headers, "x-sign-in-code") ?? "")) {
    throw unauthenticated("That link has been used or has expired. `throughline dashboard` makes a new one.");
  }
  respondJson(response, { token: adminToken(services.home, services.env) });
}
