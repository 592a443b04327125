import { join } from "node:path";

/** How to run the gateway. Every string may hold spaces, quotes and whatever else a path can. */
export interface ServiceSpec {
  node: string;
  script: string;
  /** The gateway's home. */
  home: string;
  /** Variables for the gateway, its home among them. */
  env: Record<string, string>;
  /** The user's home folder, and their account as Windows names it. */
  userHome: string;
  account: string;
  uid: number;
  xdgConfigHome?: string;
}

type CommandLine = [program: string, ...args: string[]];

export interface ServiceDefinition {
  file: string;
  content: string | Buffer;
  /** Run once the file is written. The last one starts the gateway. */
  install: CommandLine[];
  /** Run before the file is removed. */
  uninstall: CommandLine[];
}

const LAUNCHD_LABEL = "throughline.gateway";
const TASK_NAME = "Throughline";

export const SERVICES: Partial<Record<NodeJS.Platform, (spec: ServiceSpec) => ServiceDefinition>> = {
  linux: systemdUnit,
  darwin: launchdAgent,
  win32: scheduledTask,
};

function systemdUnit({ node, script, env, userHome, xdgConfigHome }: ServiceSpec): ServiceDefinition {
  // systemd.syntax(7): C escapes inside double quotes, and % begins a specifier.
  const quote = (text: string) => JSON.stringify(text).replaceAll("%", "%%");
  // systemd refuses a program whose path has a quote or a backslash, so `env` runs it. The colon turns off $ expansion.
  const command = `:/usr/bin/env ${[node, script].map(quote).join(" ")} serve`;
  const variables = Object.entries(env).map(([name, value]) => quote(`${name}=${value}`));
  return {
    file: join(xdgConfigHome || join(userHome, ".config"), "systemd", "user", "throughline.service"),
    content: `[Unit]
Description=Throughline gateway

[Service]
ExecStart=${command}
Environment=${variables.join(" ")}
Restart=on-failure
RestartSec=5

[Install]
WantedBy=default.target
`,
    install: [
      ["systemctl", "--user", "daemon-reload"],
      ["systemctl", "--user", "enable", "throughline.service"],
      ["systemctl", "--user", "restart", "throughline.service"],
    ],
    uninstall: [["systemctl", "--user", "disable", "--now", "throughline.service"]],
  };
}

function launchdAgent({ node, script, env, userHome, uid }: ServiceSpec): ServiceDefinition {
  const file = join(userHome, "Library", "LaunchAgents", `${LAUNCHD_LABEL}.plist`);
  const variables = Object.entries(env).map(([name, value]) => `<key>${name}</key><string>${xml(value)}</string>`);
  return {
    file,
    content: `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>${LAUNCHD_LABEL}</string>
  <key>ProgramArguments</key>
  <array><string>${xml(node)}</string><string>${xml(script)}</string><string>serve</string></array>
  <key>EnvironmentVariables</key>
  <dict>${variables.join("")}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key>
  <dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
`,
    install: [["launchctl", "bootstrap", `gui/${uid}`, file]],
    uninstall: [["launchctl", "bootout", `gui/${uid}/${LAUNCHD_LABEL}`]],
  };
}

function scheduledTask({ node, script, home, env, account }: ServiceSpec): ServiceDefinition {
  const file = join(home, "service-task.xml");
  // A task cannot set a variable or hide its window, so PowerShell does both. It takes curly quotes for quotes too.
  const quote = (text: string) => `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
  const variables = Object.entries(env).map(([name, value]) => `$env:${name} = ${quote(value)}; `);
  const command = `${variables.join("")}& ${quote(node)} ${quote(script)} serve; exit $LASTEXITCODE`;
  const encoded = Buffer.from(command, "utf16le").toString("base64");
  const task = `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>${xml(account)}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="User"><UserId>${xml(account)}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>3</Count></RestartOnFailure>
  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>powershell.exe</Command>
      <Arguments>-NoProfile -NonInteractive -WindowStyle Hidden -EncodedCommand ${encoded}</Arguments>
    </Exec>
  </Actions>
</Task>
`;
  return {
    file,
    content: Buffer.from(`\ufeff${task}`, "utf16le"),
    install: [
      ["schtasks", "/Create", "/F", "/TN", TASK_NAME, "/XML", file],
      ["schtasks", "/Run", "/TN", TASK_NAME],
    ],
    uninstall: [["schtasks", "/Delete", "/F", "/TN", TASK_NAME]],
  };
}

function xml(text: string): string {
  return text.replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
