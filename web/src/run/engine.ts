// The page's side of a worker.

import type { Progress, Reply, Request, Service } from "./worker";
// Inline, and given the compiled module, so that a worker can be replaced without any request.
import EngineWorker from "./worker?worker&inline";

export type Result<M extends keyof Service> = Awaited<ReturnType<Service[M]>>;

/** What waits on a worker gets this when the worker is stopped. */
export class Stopped extends Error {}

interface Listeners {
  onCrash: (message: string) => void;
  onProgress?: (progress: Progress) => void;
}

export class Engine {
  readonly #worker = new EngineWorker();
  readonly #waiting = new Map<number, { resolve: (value: never) => void; reject: (error: Error) => void }>();
  #nextId = 0;
  #isStopped = false;

  constructor(module: WebAssembly.Module, { onCrash, onProgress }: Listeners) {
    const crash = (message: string) => {
      if (this.#isStopped) return;
      this.stop();
      onCrash(message);
    };
    this.#worker.addEventListener("error", (event) => {
      event.preventDefault();
      crash(event.message?.replace(/^Uncaught \w*:? /, "") || "the worker stopped");
    });
    this.#worker.addEventListener("message", ({ data }: MessageEvent<Reply>) => {
      if ("progress" in data) return onProgress?.(data.progress);
      const waiter = this.#waiting.get(data.id);
      this.#waiting.delete(data.id);
      if ("error" in data) waiter?.reject(new Error(data.error));
      else waiter?.resolve(data.value as never);
    });
    this.call("load", module).catch((error: Error) => crash(error.message));
  }

  /** Whether it can take new work at once. */
  get isIdle(): boolean {
    return !this.#isStopped && this.#waiting.size === 0;
  }

  call<M extends keyof Service>(method: M, ...args: Parameters<Service[M]>): Promise<Result<M>> {
    if (this.#isStopped) return Promise.reject(new Stopped("the run was interrupted; try again"));
    const id = this.#nextId++;
    this.#worker.postMessage({ id, method, args } satisfies Request);
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  stop(): void {
    this.#isStopped = true;
    this.#worker.terminate();
    for (const { reject } of this.#waiting.values()) reject(new Stopped("the run was interrupted; try again"));
    this.#waiting.clear();
  }
}
