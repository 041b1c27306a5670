import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { Cluster, diff, load, parseJob, SandtableError, simulate, whatIf } from "sandtable";
import {
  fileKind,
  followRename,
  format,
  keysAt,
  ownFiles,
  readBundle,
  releases,
  setAttribute,
  withApplied,
} from "sandtable/editor";
import { readFolder } from "sandtable/node";

await load();
const { files } = readBundle(readFileSync(new URL("../../examples/start.txtar", import.meta.url), "utf8"));
const refused = (code, words) => (error) =>
  error instanceof SandtableError && error.code === code && error.message.includes(words);

test("the wasm is at most 4 MB gzipped", (context) => {
  const size = gzipSync(readFileSync(new URL("../wasm/engine_bg.wasm", import.meta.url))).length;
  context.diagnostic(`${size} bytes`);
  assert.ok(size <= 4_000_000, `${size} bytes`);
});

test("the seed and the files decide the report", async () => {
  const report = await simulate({ files, seed: 7 });
  assert.equal(report.verdict.status, "ok");
  assert.deepEqual(await simulate({ files, seed: 7 }), report);
  assert.notDeepEqual(await simulate({ files, seed: 8 }), report);
});

test("a report holds users' keys and numbers as they were, in objects that are the caller's own", async () => {
  const config = {
    ["__proto__"]: { constructor: '\ufeff"\u0000\u{1f980}' },
    numbers: [0, -1, 2 ** 28 - 1, 2 ** 28, -(2 ** 28), -(2 ** 28) - 1, 2 ** 53, 0.1, 1e300],
    others: [true, false, null, "", [], {}, [[{ 7: "7" }]]],
    alike: Array.from({ length: 300 }, (_, n) => `the same start, ${n % 150}, the same end`),
  };
  const Job = {
    ID: "a",
    TaskGroups: [{ Name: "g", Count: 2, Tasks: [{ Name: "t", Driver: "docker", Config: config }] }],
  };
  const { jobs, allocations } = (await simulate({ files: { "a.json": JSON.stringify({ Job }) } })).snapshots[0];
  assert.deepEqual(jobs[0].TaskGroups[0].Tasks[0].Config, config);
  assert.deepEqual(allocations[0].DesiredTransition, allocations[1].DesiredTransition);
  assert.notEqual(allocations[0].DesiredTransition, allocations[1].DesiredTransition);
});

test("a file that cannot be read is a finding at its line", async () => {
  const { verdict, findings } = await simulate({ files: { "a.nomad.hcl": 'job "a" {\n  tpye = "batch"\n}' } });
  assert.deepEqual([verdict.status, findings[0].file, findings[0].line], ["unreadable", "a.nomad.hcl", 2]);
});

test("text is composed, counted and recased as it is natively, however many marks pile up", async () => {
  const meta = async (value) => (await parseJob(`job "a" {\n meta { a = ${value} }\n}`)).Meta.a;
  assert.equal(await meta('"e\u0301 \u1112\u1161"'), "\u00e9 \ud558");
  assert.equal(await meta('strrev("q\u0301\u0915\u093e\u{1d167}z")'), "z\u0915\u093e\u{1d167}q\u0301");
  assert.equal(await meta('upper("éßǆ𐐨a")'), "ÉßǄ𐐀A");
  assert.equal(await meta('lower("ÉİAΣ𐐀")'), "éiaσ𐐨");
  const [above, below] = ["\u0301".repeat(256 * 1500), "\u0316".repeat(256 * 1500)];
  // Marks are put in Unicode's order, those below the letter first.
  assert.ok((await meta(`"q${above}${below}"`)) === `q${below}${above}`);
});

test("a wrong call is refused by name", async () => {
  await assert.rejects(simulate(), refused("argument", "a scenario"));
  await assert.rejects(simulate({ files: new Map() }), refused("argument", "`files`"));
  await assert.rejects(simulate({ files: { a: 1 } }), refused("argument", "`files`"));
  await assert.rejects(simulate({ files, seed: -1 }), refused("argument", "-1"));
  await assert.rejects(simulate({ files, version: "1.8.0" }), refused("argument", "nomadVersion"));
  await assert.rejects(parseJob(undefined), refused("argument", "a jobspec"));
  await assert.rejects(whatIf({ files }, { lose: "node" }), refused("argument", "lose_each"));

  const cluster = await Cluster.open({ files });
  assert.throws(() => cluster.advance("soon"), refused("argument", "soon"));
  assert.throws(() => cluster.explain("shop.nope"), refused("argument", "shop.nope"));
  cluster.close();
  assert.throws(() => cluster.snapshot(), refused("closed", "closed"));
});

test("a cluster takes steps, and can be seen as it was", async () => {
  const cluster = await Cluster.open({ files });
  const running = (of) => of.snapshot().allocations.filter((each) => each.ClientStatus === "running").length;
  const before = cluster.overview().now_ms;
  cluster.advance("30s");
  assert.equal(cluster.overview().now_ms, before + 30_000);
  assert.equal(cluster.exec("nomad job stop shop").exit_code, 0);
  cluster.advance("1m");
  assert.deepEqual([running(cluster), running(cluster.at(before))], [0, 5]);
});

test("parseJob reads the files beside the jobspec", async () => {
  const text = 'variable "n" {}\njob "a" {\n  meta {\n    n = var.n\n    motd = file("motd")\n  }\n}';
  const job = await parseJob(text, { files: { motd: "hello", v: "n = 2" }, varFiles: ["v"] });
  assert.deepEqual(job.Meta, { motd: "hello", n: "2" });
});

test("a sweep reports its progress and can be cancelled", async () => {
  const progress = [];
  const answer = await whatIf({ files }, { lose_each: "node" }, { onProgress: (...step) => progress.push(step) });
  assert.deepEqual([answer.outcomes[0].unplaced, progress.at(-1)], [{ "shop.web": 1 }, [3, 3]]);

  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: () => controller.abort() };
  await assert.rejects(whatIf({ files }, { seeds: 100_000 }, options), { name: "AbortError" });
});

test("after a trap the engine is reset, and an open cluster carries on", async () => {
  const cluster = await Cluster.open({ files });
  cluster.exec("nomad job scale shop cache 1");
  const before = cluster.report();

  // A call made with almost no stack left overflows it inside the engine.
  let crash;
  const dive = () => {
    try {
      dive();
    } catch {
      try {
        cluster.findings();
      } catch (error) {
        if (error.code !== "crash") throw error;
        crash = error;
      }
    }
  };
  dive();
  assert.ok(crash instanceof SandtableError);
  assert.deepEqual(cluster.report(), before);
});

test("the editor's helpers", () => {
  assert.equal(format("a.hcl", 'job "a" {\ntype="batch"\n}\n'), 'job "a" {\n  type = "batch"\n}\n');
  assert.throws(() => format("a.hcl", "job {"), refused("parse", "a.hcl:1"));
  assert.equal(fileKind("pasted", "client { enabled = true }"), "agent-config");
  assert.ok(keysAt("jobspec", 'job "a" {\n  ').some(({ name }) => name === "group"));
  assert.equal(setAttribute("cluster.hcl", "seed = 1\n", "seed", "2"), "seed = 2\n");
  assert.equal(setAttribute("cluster.hcl", "seed = 1\n", "seed", null), "");
  const stepped = { ...files, "play/steps.txt": "sleep 1s\n" };
  assert.equal(ownFiles(stepped).steps, "play/steps.txt");
  const applied = withApplied(stepped, ["shop.nomad.hcl"]);
  assert.deepEqual(applied, { "play/steps.txt": "sleep 1s\napply ../shop.nomad.hcl\n" });
  assert.deepEqual(followRename({ ...files, ...applied }, "shop.nomad.hcl", "play/a.hcl"), {
    "play/steps.txt": "sleep 1s\napply a.hcl\n",
  });
  assert.ok(releases().includes("1.11.3"));
});

const side = (name) => readFolder(fileURLToPath(new URL(`../../examples/change/${name}`, import.meta.url)));

test("diff tells what a change between two folders does", async () => {
  const [before, after] = [await side("before"), await side("after")];
  const { groups, verdict } = await diff(before, after);
  assert.deepEqual(
    groups.map(({ group, change, causes, replaced }) => [group, change, causes, replaced]),
    [
      ["shop.web", "destructive", ["config.image"], 3],
      ["wiki.wiki", "destructive", ["resources.memory"], 1],
      ["mail.worker", "scaled", ["count"], 0],
    ],
  );
  // The wiki's one allocation takes 40 s to start.
  const codes = [verdict, (await diff(before, after, { maxOutage: "30s" })).verdict].map((it) => it.exit_code);
  assert.deepEqual(codes, [0, 2]);
  assert.equal((await diff({ files: { "a.nomad": "job {" } }, after)).verdict.status, "unreadable");
  await assert.rejects(diff(before, after, { maxOutage: "soon" }), refused("argument", "not a duration"));
});

test("usage, sizing and a roll are answered", async () => {
  const after = await side("after");
  // Three allocations of 512 MB, one of 1024 and four of 256 fit one machine of 4096.
  assert.equal((await whatIf(after, { usage: true })).cluster.reserved.memory, 3584);
  assert.equal((await whatIf(after, { size: { machine: "app", survive: "node" } })).machines, 2);
  const rolls = [await whatIf(after, { roll: "node" }), await whatIf(after, { roll: "node" }, { maxOutage: "5m" })];
  assert.deepEqual(
    rolls.map((roll) => roll.has_problem),
    [true, false],
  );
});

test("a folder gives its jobs and what they refer to, and nothing else", async (context) => {
  const folder = mkdtempSync(join(tmpdir(), "sandtable-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const job = 'job "a" {\n meta { note = file("note.txt") }\n group "g" {\n task "t" { driver = "mock_driver" }\n }\n}';
  const contents = {
    "jobs/a.nomad": Buffer.from(`\ufeff${job}`, "utf16le"),
    "jobs/note.txt": "hello",
    "README.md": "words",
    "logo.png": Buffer.from([0x89, 0xff, 0]),
    "old/b.nomad": job,
    ".gitignore": "built/\n",
    "built/b.nomad": job,
    ".git/c.nomad": job,
  };
  for (const [name, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  const scenario = await readFolder(folder, { exclude: ["old"] });
  assert.deepEqual(Object.keys(scenario.files), ["jobs/a.nomad", "jobs/note.txt"]);
  assert.equal((await simulate(scenario)).snapshots[0].jobs[0].Meta.note, "hello");
  writeFileSync(join(folder, "latin.nomad"), Buffer.from("# caf\xe9\n", "latin1"));
  await assert.rejects(readFolder(folder), refused("parse", "latin.nomad"));
});
