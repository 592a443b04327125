import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

export interface Usage {
  /** User and system time, over all threads. */
  readonly cpuMs: number;
  readonly residentMb: number;
  /** Undefined where the system does not keep it. */
  readonly peakMb?: number;
}

const TICK_MS = 10;

/** What the system has counted for any process, so that floors, peers and Throughline are all read alike. */
export function usageOf(pid: number): Usage {
  if (process.platform === "linux") return fromProc(pid);
  return process.platform === "win32" ? fromPowerShell(pid) : fromPs(pid);
}

function fromProc(pid: number): Usage {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const [user, system] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 14);
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const megabytes = (field: string) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) / 1024;
  const cpuMs = (Number(user) + Number(system)) * TICK_MS;
  return { cpuMs, residentMb: megabytes("VmRSS"), peakMb: megabytes("VmHWM") };
}

function fromPs(pid: number): Usage {
  const row = execFileSync("ps", ["-o", "time=,rss=", "-p", String(pid)], { encoding: "utf8" });
  const [time = "", resident] = row.trim().split(/\s+/);
  const seconds = time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
  return { cpuMs: seconds * 1000, residentMb: Number(resident) / 1024 };
}

function fromPowerShell(pid: number): Usage {
  const command = `Get-Process -Id ${pid} | Select-Object CPU,WorkingSet64,PeakWorkingSet64 | ConvertTo-Json`;
  const row = JSON.parse(execFileSync("powershell", ["-NoProfile", "-Command", command], { encoding: "utf8" }));
  return { cpuMs: row.CPU * 1000, residentMb: row.WorkingSet64 / 2 ** 20, peakMb: row.PeakWorkingSet64 / 2 ** 20 };
}
