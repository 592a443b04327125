import { recall } from "./recall.ts";
import { remember } from "./remember.ts";
import { search } from "./search.ts";
import type { GatewayTool } from "./tool.ts";

/** Every gateway tool. Keep one here for as long as a thread may have it. */
export const GATEWAY_TOOLS: readonly GatewayTool[] = [recall, remember, search];
