// The tarball that `npm pack` makes, installed outside the checkout.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "@playwright/test";
import { build, createServer, preview } from "vite";

const root = fileURLToPath(new URL("../..", import.meta.url));
const binary = process.env.SANDTABLE_BIN ?? join(root, "target/debug/sandtable");
const app = mkdtempSync(join(tmpdir(), "sandtable-"));
after(() => rmSync(app, { recursive: true }));

const run = (program, args, cwd = app) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });
const npm = (args, cwd) => run(process.execPath, [process.env.npm_execpath, ...args], cwd);
const write = (name, text) => writeFileSync(join(app, name), text);

write("package.json", '{ "type": "module" }');
const [{ filename }] = JSON.parse(npm(["pack", "--json", "--pack-destination", app], join(root, "pkg")));
npm(["install", "--offline", `./${filename}`]);
write("entry.js", 'export * from "sandtable"; export * from "sandtable/editor";');
const { simulate, load, readBundle } = await import(pathToFileURL(join(app, "entry.js")));
await load();

function nativeReport(path) {
  const { stdout, error } = spawnSync(binary, ["run", path, "--json", "--seed", "3"], { maxBuffer: 2 ** 30 });
  assert.ifError(error);
  return JSON.parse(stdout);
}

for (const folder of ["tests/conformance", "examples"]) {
  test(`the report is the native one, value for value, on all of ${folder}`, async () => {
    const names = readdirSync(join(root, folder)).filter((name) => name.endsWith(".txtar"));
    assert.ok(names.length > 10);
    for (const path of names.map((name) => join(root, folder, name))) {
      const { files } = readBundle(readFileSync(path, "utf8"));
      assert.deepEqual({ [path]: await simulate({ files, seed: 3 }) }, { [path]: nativeReport(path) });
    }
  });
}

test("the README's examples print what their comments say", () => {
  const readme = readFileSync(join(app, "node_modules/sandtable/README.md"), "utf8");
  const examples = [...readme.matchAll(/```js\n(.*?)```/gs)].map(([, code]) => code);
  assert.equal(examples.length, 3);
  for (const code of examples) {
    write("example.js", code);
    const promised = [...code.matchAll(/console\.log.*; \/\/ (.*)/g)].map(([, line]) => `${line}\n`);
    assert.equal(run(process.execPath, ["example.js"]), promised.join(""));
  }
});

test("the types accept a right call and refuse a wrong one", () => {
  const source = `import { simulate, type Finding } from "sandtable";
    export const findings: Finding[] = (await simulate({ files: {} })).findings;
    // @ts-expect-error
    await simulate({ files: {}, seed: "1" });
    // @ts-expect-error
    export const line: string | undefined = findings[0]?.line;`;
  write("typed.ts", source);
  const tsc = join(root, "node_modules/typescript/bin/tsc");
  run(process.execPath, [tsc, "--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "typed.ts"]);
});

test("it runs in a page: built by Vite, under Vite's dev server, and with no bundler", async (context) => {
  const example = join(root, "examples/report-static-port.txtar");
  const { files } = readBundle(readFileSync(example, "utf8"));
  const page = (from) => `<script type="module">import { simulate } from "${from}";
    window.report = await simulate(${JSON.stringify({ files, seed: 3 })});</script>`;
  write("index.html", page("sandtable"));
  write("plain.html", page("./node_modules/sandtable/lib/index.js"));

  const config = { root: app, configFile: false, logLevel: "error" };
  const address = { host: "127.0.0.1", port: 0 };
  await build(config);
  const servers = [
    [await preview({ ...config, preview: address }), ""],
    [await (await createServer({ ...config, server: address })).listen(), ""],
    [await preview({ ...config, build: { outDir: "." }, preview: address, logLevel: "silent" }), "plain.html"],
  ];
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  context.after(() => Promise.all([browser.close(), ...servers.map(([server]) => server.close())]));
  for (const [server, path] of servers) {
    const tab = await browser.newPage();
    await tab.goto(server.resolvedUrls.local[0] + path);
    const report = await tab.waitForFunction(() => JSON.stringify(window.report));
    assert.deepEqual(JSON.parse(await report.jsonValue()), nativeReport(example));
  }
});

test("the repository's top, which `npm install` takes from git, has the package's entry points", () => {
  const [top, own] = ["", "pkg"].map((folder) => JSON.parse(readFileSync(join(root, folder, "package.json"), "utf8")));
  const entries = ({ name, version, bin, exports }) => JSON.stringify([name, version, bin, exports]);
  assert.equal(entries(top).replaceAll("pkg/", ""), entries(own));
});

test("the package's command has the binary's output and exit codes, byte for byte", () => {
  const prepare = `git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm before
    cp -r ../after/. . && mkdir -p built sub && cp *.hcl built && echo built/ > .gitignore
    printf 'a   =   1\\n' > sub/loose.hcl && printf '# caf\\351\\n' > ../latin.nomad && ln -s ../latin.nomad link.nomad`;
  const formats = ["markdown", "github", "sarif", "junit", "gitlab"];
  const lines = [
    ["run .", 0],
    ["run . -json | cksum", 0],
    ["run ../port.txtar", 2],
    ["run - < ../port.txtar", 2],
    ...formats.map((format) => [`run ../port.txtar --format ${format}`, 2]),
    ["run missing", 1],
    ["run ../latin.nomad", 1],
    ["run . --json | head -c 1", 0],
    ["run --frob", 1],
    ["whatif --help", 0],
    ["diff ../before ../after --max-outage 1s", 2],
    ["diff --base HEAD --format markdown", 0],
    ["diff --base nowhere", 1],
    ["whatif ../after --lose-each node", 0],
    ["job validate ../after/*.nomad.hcl", 0],
    ["job validate sub", 1],
    ["config validate sub missing.hcl", 1],
    ["fmt -check -recursive", 1],
    ["fmt sub && cat sub/loose.hcl", 0],
  ];
  const [native, packed] = [binary, join(app, "node_modules/.bin/sandtable")].map((program, number) => {
    const folder = join(app, `side-${number}`);
    cpSync(join(root, "examples/change"), folder, { recursive: true });
    cpSync(join(root, "examples/report-static-port.txtar"), join(folder, "port.txtar"));
    cpSync(join(folder, "before"), join(folder, "work"), { recursive: true });
    run("sh", ["-ec", prepare], join(folder, "work"));
    return lines.map(([line]) => {
      const options = { cwd: join(folder, "work"), encoding: "utf8" };
      const { status, stdout, stderr } = spawnSync("sh", ["-c", `"$0" ${line}`, program], options);
      return { line, status, stdout, stderr };
    });
  });
  assert.deepEqual(packed, native);
  assert.deepEqual(
    native.map(({ line, status }) => [line, status]),
    lines,
  );
});

test("a command that the package lacks says that it needs the binary", () => {
  for (const line of ["serve", "import --out x", "console .", "lsp", "tls ca create"]) {
    const { status, stderr } = spawnSync(join(app, "node_modules/.bin/sandtable"), line.split(" "), { cwd: app });
    assert.equal(status, 1);
    assert.match(String(stderr), /needs the native binary/);
  }
});
