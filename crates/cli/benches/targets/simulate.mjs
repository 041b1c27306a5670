// Prints the least number of seconds that the npm package takes on the scenario in a folder: to play it and give its
// overview, and to give the whole report.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Cluster, simulate } from "../../../../pkg/lib/index.js";

const folder = process.argv[2];
const files = Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]));

async function overview() {
  const cluster = await Cluster.open({ files });
  const result = cluster.overview();
  cluster.close();
  return result;
}

for (const play of [overview, () => simulate({ files })]) {
  let least = Number.POSITIVE_INFINITY;
  for (let round = 0; round < 9; round++) {
    const began = performance.now();
    const { verdict } = await play();
    least = Math.min(least, performance.now() - began);
    if (verdict.exit_code !== 0) throw new Error(verdict.text);
  }
  console.log(least / 1000);
}
