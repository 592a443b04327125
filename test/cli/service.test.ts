import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { SERVICES } from "../../src/cli/service/definitions.ts";
import { createUser, read } from "./user.ts";

const home = `/home/zoë/100% "odd" <&> it's $HOME`;
const spec = {
  node: "/opt/my node/node",
  script: "/opt/main.js",
  home,
  env: { THROUGHLINE_HOME: home, THROUGHLINE_PORT: "5000" },
  userHome: "/home/zoë",
  account: "PC\\zoë",
  uid: 501,
};

describe("a path stays text", () => {
  test("in a systemd unit", () => {
    const { content } = SERVICES.linux!(spec);
    expect(content).toContain('ExecStart=:/usr/bin/env "/opt/my node/node" "/opt/main.js" serve\n');
    expect(content).toContain(`="THROUGHLINE_HOME=/home/zoë/100%% \\"odd\\" <&> it's $HOME" "THROUGHLINE_PORT=5000"\n`);
  });

  test("in a launchd agent", () => {
    expect(SERVICES.darwin!(spec).content).toContain("/home/zoë/100% &#34;odd&#34; &#60;&#38;&#62; it&#39;s $HOME<");
  });

  test("in a scheduled task", () => {
    const encoded = /-EncodedCommand ([^<]+)/.exec(SERVICES.win32!(spec).content.toString("utf16le"))![1];
    expect(Buffer.from(encoded, "base64").toString("utf16le")).toBe(
      `$env:THROUGHLINE_HOME = '/home/zoë/100% "odd" <&> it''s $HOME'; $env:THROUGHLINE_PORT = '5000'; ` +
        "& '/opt/my node/node' '/opt/main.js' serve; exit $LASTEXITCODE",
    );
  });
});

describe.runIf(process.platform === "linux")("with a stand-in for systemctl", () => {
  const unitOf = (user) => read(join(user.folder, ".config/systemd/user/throughline.service"));

  test("the service is installed, started and removed, with a word on the variables that it will lack", async () => {
    const user = createUser({ config: { providers: { google: { type: "gemini", apiKey: "$GEMINI_API_KEY" } } } });
    user.install("systemctl", 'require("fs").appendFileSync("calls", process.argv[3] + " ")');

    const installed = await user.throughline(["service", "install"]);
    expect(installed.stderr).toContain("$GEMINI_API_KEY");
    expect(unitOf(user)).toContain(`THROUGHLINE_HOME=${user.home.dir}`);
    await user.throughline(["service", "uninstall"]);
    expect(unitOf(user)).toBeUndefined();
    expect(read(join(user.work, "calls"))).toBe("daemon-reload enable restart disable ");
  });

  test.each([
    [
      "keys that only the environment names",
      undefined,
      { DEEPSEEK_API_KEY: "key" },
      /DEEPSEEK_API_KEY.*throughline init/,
    ],
    ["a variable in braces", { providers: { g: { type: "gemini", apiKey: `$\{MY_KEY}` } } }, {}, /\$MY_KEY/],
    ["a proxy", { providers: {} }, { https_proxy: "http://me:secret@127.0.0.1:1" }, /^(?!.*secret).*\$https_proxy/s],
  ])("it warns of %s", async (_, config, env, warning) => {
    const user = createUser({ config });
    user.install("systemctl", "");
    expect((await user.throughline(["service", "install"], { env })).stderr).toMatch(warning);
  });

  test("a refusal is shown, and leaves no unit behind", async () => {
    const user = createUser();
    user.install("systemctl", 'console.error("Failed to connect to bus"); process.exit(1)');

    const { code, stderr } = await user.throughline(["service", "install"]);
    expect(code).toBe(1);
    expect(stderr).toContain("Failed to connect to bus");
    expect(unitOf(user)).toBeUndefined();
  });
});
