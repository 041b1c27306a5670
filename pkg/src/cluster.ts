import type * as wasm from "../wasm/engine.js";
import type { Report, Snapshot } from "./api.js";
import { ask, call, generation, load, text } from "./engine.js";
import { SandtableError } from "./error.js";
import type {
  AllocDetail,
  Answer,
  Attempt,
  Dependencies,
  Diff,
  Finding,
  Grid,
  NodeDetail,
  NodePorts,
  Overview,
  Picture,
  Question,
  Step,
  TaskContents,
  Timeline,
} from "./generated.js";
import { checkKeys, type Files, type Scenario, snapshotOf } from "./scenario.js";

export interface WhatIfOptions {
  onProgress?: (done: number, total: number) => void;
  signal?: AbortSignal;
  /** An outage up to this long, such as `"30s"`, is no problem. */
  maxOutage?: string;
}

export interface DiffOptions {
  /** A longer outage than this, such as `"30s"`, is an error. */
  maxOutage?: string;
  /** On how many seeds the change is played. The default is 5. */
  seeds?: number;
}

/** How long a sweep works before it lets other code run. */
const SLICE_MS = 50;

type Recipe = (engine: typeof wasm) => wasm.Run;

/** A simulated cluster that has played a scenario, and takes more steps. */
export class Cluster {
  /** Runs are deterministic, so the recipe and the lines since rebuild this one when a crash has reset the engine. */
  readonly #recipe: Recipe;
  readonly #lines: string[] = [];
  #run: wasm.Run | undefined;
  #generation: number;

  private constructor(recipe: Recipe, run: wasm.Run) {
    this.#recipe = recipe;
    this.#run = run;
    this.#generation = generation();
  }

  /** Plays the scenario. Files that cannot be read give findings, not an error. */
  static async open(scenario: Scenario): Promise<Cluster> {
    const [files, options] = snapshotOf(scenario);
    await load();
    const recipe: Recipe = (engine) => new engine.Run(files, options);
    return new Cluster(recipe, call(recipe));
  }

  /** Plays `before` until it settles, and then applies `after` as a pipeline would. Its findings are the new ones. */
  static async openChange(before: Scenario, after: Scenario): Promise<Cluster> {
    const sides = [...snapshotOf(before), ...snapshotOf(after)] as const;
    await load();
    const recipe: Recipe = (engine) => engine.Run.of_change(...sides);
    return new Cluster(recipe, call(recipe));
  }

  /** For a cluster from `openChange`: what `sandtable diff --json` prints. */
  diff(options: DiffOptions = {}): Diff {
    checkKeys(options, ["maxOutage", "seeds"], "the options of diff");
    return this.#ask((run) => run.diff({ max_outage: options.maxOutage, seeds: options.seeds }));
  }

  /** Takes one line of `steps.txt`, such as `nomad job status web` or `stop edge-1`. */
  exec(line: string): Step {
    const step = this.#ask<Step>((run) => run.exec(text(line, "a step")));
    this.#lines.push(line);
    return step;
  }

  /** As `exec`, for a console: a line that fails and changes nothing is not kept, and so raises no finding. */
  attempt(line: string): Attempt {
    const attempt = this.#ask<Attempt>((run) => run.attempt(text(line, "a step")));
    if (attempt.is_kept) this.#lines.push(line);
    return attempt;
  }

  /** Lets virtual time pass, as in `advance("30s")`. */
  advance(duration: string): void {
    this.exec(call((engine) => engine.sleep_step(text(duration, "a duration"))));
  }

  /** The state now, as Nomad's API objects. */
  snapshot(): Snapshot {
    return this.#ask((run) => run.snapshot());
  }

  /** What `simulate` returns, with the steps taken since. */
  report(): Report {
    return this.#ask((run) => run.report());
  }

  /** The verdict, the clock, the steps so far and what each file was taken for. */
  overview(): Overview {
    return this.#ask((run) => run.overview());
  }

  /** Each fix is tried by running the scenario again. `{ fixes: false }` skips that. */
  findings({ fixes = true }: { fixes?: boolean } = {}): Finding[] {
    return this.#ask((run) => run.findings(fixes));
  }

  /** Every node against every check, for a group's next allocation: `explain("web.app")` or `explain("web", "app")`. */
  explain(name: string, group?: string): Grid {
    return this.#ask((run) => run.explain(text(name, "a group's name") + (group === undefined ? "" : `.${group}`)));
  }

  /** Machines by datacenter with their allocations, and every group with what it still lacks. */
  picture(): Picture {
    return this.#ask((run) => run.picture());
  }

  node(name: string): NodeDetail | null {
    return this.#ask((run) => run.node(text(name, "a machine's name")));
  }

  allocation(id: string): AllocDetail | null {
    return this.#ask((run) => run.allocation(text(id, "an allocation's id")));
  }

  ports(): NodePorts[] {
    return this.#ask((run) => run.ports());
  }

  /** The tasks that were placed, and what their templates read. */
  dependencies(): Dependencies {
    return this.#ask((run) => run.dependencies());
  }

  /** A task's environment, final driver config and rendered files: `task("web.app.server")`. */
  task(name: string): TaskContents {
    return this.#ask((run) => run.task(text(name, "a task's name")));
  }

  timelines(): Timeline[] {
    return this.#ask((run) => run.timelines());
  }

  /** The words that could end a half-typed step. */
  complete(line: string): string[] {
    return this.#ask((run) => run.complete(text(line, "a step")));
  }

  /** The `cluster.hcl` that says what was assumed, or null if no machine was. */
  writtenAssumptions(): Files | null {
    return this.#ask((run) => run.written_assumptions());
  }

  /** The `steps.txt` that plays this scenario and then `lines`. */
  withSteps(lines: string): Files {
    return this.#ask((run) => run.with_steps(text(lines, "steps")));
  }

  /** A next version of a group's jobspec, and the `steps.txt` that runs it last. */
  withUpdate(group: string): Files {
    return this.#ask((run) => run.with_update(text(group, "a group's name")));
  }

  /** The `cluster.hcl` in which a group's tasks crash: after an update of the group, only the new version's. */
  withCrash(group: string): Files {
    return this.#ask((run) => run.with_crash(text(group, "a group's name")));
  }

  /** A summary for a bug report. */
  markdown(): string {
    return call((engine) => this.#live(engine).markdown());
  }

  /** Another cluster: this one as it was, so many milliseconds after the run began. */
  at(ms: number): Cluster {
    if (!(ms >= 0)) throw new SandtableError("argument", "a time must be a number of milliseconds, 0 or more");
    const [recipe, lines] = [this.#recipe, [...this.#lines]];
    const again: Recipe = (engine) => {
      const whole = replay(engine, recipe, lines);
      const earlier = whole.at(ms);
      whole.free();
      return earlier;
    };
    return new Cluster(
      again,
      call((engine) => this.#live(engine).at(ms)),
    );
  }

  /** Answers as `sandtable whatif --json` does. The cluster itself does not change. */
  async whatIf(question: Question, { onProgress, signal, maxOutage }: WhatIfOptions = {}): Promise<Answer> {
    signal?.throwIfAborted();
    const most = maxOutage === undefined ? undefined : text(maxOutage, "`maxOutage`");
    const sweep = call((engine) => this.#live(engine).sweep(question, most));
    const begun = generation();
    try {
      const total = call(() => sweep.total());
      for (let done = 0; done < total; ) {
        done = call(() => sweep.work(SLICE_MS));
        onProgress?.(done, total);
        await new Promise((resolve) => setTimeout(resolve));
        signal?.throwIfAborted();
        if (generation() !== begun) throw new SandtableError("crash", "the engine was reset during the sweep");
      }
      return ask(() => sweep.answer());
    } finally {
      if (generation() === begun) sweep.free();
    }
  }

  /** Frees the cluster's memory now. Otherwise the garbage collector does. */
  close(): void {
    if (this.#generation === generation()) this.#run?.free();
    this.#run = undefined;
  }

  #ask<T>(use: (run: wasm.Run) => string): T {
    return ask((engine) => use(this.#live(engine)));
  }

  #live(engine: typeof wasm): wasm.Run {
    if (!this.#run) throw new SandtableError("closed", "the cluster is closed");
    if (this.#generation !== generation()) {
      this.#run = replay(engine, this.#recipe, this.#lines);
      this.#generation = generation();
    }
    return this.#run;
  }
}

function replay(engine: typeof wasm, recipe: Recipe, lines: string[]): wasm.Run {
  const run = recipe(engine);
  for (const line of lines) run.exec(line);
  return run;
}
