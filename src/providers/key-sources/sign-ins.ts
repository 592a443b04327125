import { createHash } from "node:crypto";
import type { KeySource } from "../../config/schema.ts";
import type { Credential } from "../credentials.ts";
import { bearer, type Minted, notMinted } from "./minted.ts";

// Each sign-in starts its library afresh, so that after a refusal nothing comes from the library's own cache.

type Source<Kind> = Extract<KeySource, { kind: Kind }>;

const GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform";

const lacking = (cloud: string, remedy: string) => (cause: unknown) =>
  Promise.reject(notMinted(`The gateway's machine is not signed in to ${cloud}. ${remedy}`, cause));

/** Keys in the environment, then a profile with SSO, a role or a process, then a container's or an instance's role. */
export async function signInToAws({ region, profile }: Source<"aws">, env: NodeJS.ProcessEnv): Promise<Minted> {
  const { defaultProvider, Sha256, SignatureV4 } = await import("../clouds/libraries/aws.ts");
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  const files = { filepath: env.AWS_SHARED_CREDENTIALS_FILE, configFilepath: env.AWS_CONFIG_FILE, ignoreCache: true };
  const credentials =
    profile === undefined && accessKeyId && secretAccessKey
      ? { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN || undefined, expiration: undefined }
      : await defaultProvider({
          ...files,
          profile: profile ?? env.AWS_PROFILE,
          parentClientConfig: { region },
        })().catch(lacking("AWS", 'Run `aws sso login` or `aws configure`, or give the provider an "apiKey".'));

  const sign: Credential["sign"] = async ({ url, body, service = "bedrock" }) => {
    const { protocol, host, hostname, pathname, searchParams } = new URL(url);
    const hash = createHash("sha256");
    for (const piece of Buffer.isBuffer(body) ? [body] : body) hash.update(piece);
    // Given the hash, the library needs no copy of the whole body.
    const headers = { host, "content-type": "application/json", "x-amz-content-sha256": hash.digest("hex") };
    const request = {
      method: "POST",
      protocol,
      hostname,
      path: pathname,
      query: Object.fromEntries(searchParams),
      headers,
    };
    return (await new SignatureV4({ service, region, credentials, sha256: Sha256 }).sign(request)).headers;
  };
  return { headers: {}, sign, secret: credentials.sessionToken, expiresAt: credentials.expiration?.getTime() };
}

/** Application default credentials: a key file, then `gcloud`'s sign-in, then the service account of the machine. */
export async function signInToGoogle(env: NodeJS.ProcessEnv): Promise<Minted> {
  const { GoogleAuth } = await import("../clouds/libraries/google.ts");
  const signIn = async (): Promise<Minted> => {
    const auth = new GoogleAuth({
      scopes: GOOGLE_SCOPE,
      keyFile: env.GOOGLE_APPLICATION_CREDENTIALS,
      // The config has the project. Left to find one, the library would run `gcloud` and ask a metadata server.
      projectId: "unused",
    });
    const client = await auth.getClient();
    const headers = Object.fromEntries(await client.getRequestHeaders());
    const secret = headers.authorization?.replace(/^Bearer /, "");
    return { headers, secret, expiresAt: client.credentials.expiry_date ?? undefined };
  };
  return signIn().catch(
    lacking("Google Cloud", "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."),
  );
}

/** A service principal in the environment, then a workload or managed identity, then `az` and the other tools. */
export async function signInToEntra({ scope }: Source<"entra">, abortSignal: AbortSignal): Promise<Minted> {
  const { DefaultAzureCredential } = await import("../clouds/libraries/azure.ts");
  const signIn = async () => {
    const { token, expiresOnTimestamp } = await new DefaultAzureCredential().getToken(scope, { abortSignal });
    return bearer(token, expiresOnTimestamp);
  };
  return signIn().catch(lacking("Microsoft Entra", 'Run `az login`, or give the provider an "apiKey".'));
}
