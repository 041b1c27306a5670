import { useEffect, useRef, useState } from "preact/hooks";
import { time } from "../state/ui";
import { messageOf } from "../words";
import { type Result, Stopped } from "./engine";
import { engine, outcome } from "./outcome";

type Method = "picture" | "ports" | "timelines" | "explain" | "node" | "allocation" | "dependencies" | "task";

interface Answer<T> {
  value?: T;
  error?: string;
}

/**
 * What the engine says of the run at the slider's time. The last answer stays until the next comes, and while the
 * files cannot be read. One question is under way at a time, so dragging the slider builds no backlog.
 */
export function useView<M extends Method>(method: M, subject = ""): Answer<Result<M>> {
  const [answer, setAnswer] = useState<Answer<Result<M>>>({});
  const queue = useRef(Promise.resolve());
  const [run, at] = [outcome.value, time.value];
  useEffect(() => {
    if (!run || run.verdict.status === "unreadable") return;
    let isWanted = true;
    queue.current = queue.current.then(async () => {
      try {
        if (isWanted) setAnswer({ value: (await engine().call<Method>(method, at, subject)) as Result<M> });
      } catch (error) {
        if (!(error instanceof Stopped)) setAnswer({ error: messageOf(error) });
      }
    });
    return () => {
      isWanted = false;
    };
  }, [method, subject, run, at]);
  return answer;
}
