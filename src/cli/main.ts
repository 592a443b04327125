#!/usr/bin/env node
import { Command } from "commander";
import { VERSION } from "../config/home.ts";
import { hasErrorCode } from "../config/write-file.ts";
import { addRunCommand, addSetupCommand } from "./commands/agents.ts";
import { addConnectCommand } from "./commands/connect.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addInitCommand } from "./commands/init.ts";
import { addKeysCommand } from "./commands/keys.ts";
import { addLessonsCommand } from "./commands/lessons.ts";
import { addMemoryCommand } from "./commands/memory.ts";
import { addModelsCommand } from "./commands/models.ts";
import { addObserveCommands } from "./commands/observe.ts";
import { addProbeCommand } from "./commands/probe.ts";
import { addRoutingCommands } from "./commands/routing.ts";
import { addServeCommand } from "./commands/serve.ts";
import { addServiceCommand } from "./commands/service.ts";
import { addStatusCommand } from "./commands/status.ts";
import { addStopCommand } from "./commands/stop.ts";
import { addStoreCommand } from "./commands/store.ts";
import { addSteerCommand, addThreadsCommand } from "./commands/threads.ts";
import { notify } from "./output.ts";

const program = new Command("throughline")
  .description("An LLM gateway for coding agents that keeps the thread.")
  .version(VERSION)
  .showHelpAfterError("(add --help for usage)");

// In the order of --help. Each command imports its implementation only when it runs, so that all start fast.
addServeCommand(program);
addRunCommand(program);
addSetupCommand(program);
addConnectCommand(program);
addInitCommand(program);
addDoctorCommand(program);
addProbeCommand(program);
addStatusCommand(program);
addModelsCommand(program);
addStopCommand(program);
addRoutingCommands(program);
addSteerCommand(program);
addThreadsCommand(program);
addMemoryCommand(program);
addKeysCommand(program);
addStoreCommand(program);
addServiceCommand(program);
addObserveCommands(program);
addLessonsCommand(program);

// A reader such as `head` may leave before the output ends.
process.stdout.on("error", (error) => {
  if (!hasErrorCode(error, "EPIPE")) throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  notify(error instanceof Error ? error.message : String(error));
  process.exitCode = 1;
}
