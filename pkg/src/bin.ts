#!/usr/bin/env node
// `npx sandtable`. The arguments, the commands and their words are all the engine's.

import { existsSync } from "node:fs";
import { call, load } from "./engine.js";
import { host, toRust } from "./host.js";

try {
  await load();
  const words = process.argv.slice(2).map((word) => (existsSync(word) ? toRust(word) : word));
  process.exitCode = call((engine) => engine.command(host, words));
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
