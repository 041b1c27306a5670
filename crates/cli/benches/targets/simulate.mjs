// Prints the least number of seconds that the npm package takes to simulate the scenario in a folder.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { simulate } from "../../../../pkg/lib/index.js";

const folder = process.argv[2];
const files = Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]));
let least = Number.POSITIVE_INFINITY;
for (let round = 0; round < 9; round++) {
  const began = performance.now();
  const report = await simulate({ files });
  least = Math.min(least, performance.now() - began);
  if (report.verdict.exit_code !== 0) throw new Error(report.verdict.text);
}
console.log(least / 1000);
