// Prints the seconds that the npm package takes on the scenario in a folder. The first figure is that of its very first
// run. The others are the least of many: to give the overview, and the whole report.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Cluster, load, simulate } from "../../../../pkg/lib/index.js";

const ROUNDS = 25;
const folder = process.argv[2];
const files = Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]));

async function overview() {
  const cluster = await Cluster.open({ files });
  check(cluster.overview());
  cluster.close();
}

function check({ verdict }) {
  if (verdict.exit_code !== 0) throw new Error(verdict.text);
}

async function printLeast(rounds, work) {
  let least = Number.POSITIVE_INFINITY;
  for (let round = 0; round < rounds; round++) {
    const began = performance.now();
    await work();
    least = Math.min(least, performance.now() - began);
  }
  console.log(least / 1000);
}

await load();
await printLeast(1, overview);
await printLeast(ROUNDS, overview);
await printLeast(ROUNDS, async () => check(await simulate({ files })));
