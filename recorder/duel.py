#!/usr/bin/env python3
"""Plays invented scenarios on real Nomad, and asks whether sandtable can end the same way.

Nomad is random, so a real run agrees if any of many seeds gives its facts, with the sleeps
as written or a little shorter or longer. A run that no seed gives is played again; if the
second is out of reach too, the two disagree.
"""

import argparse
import difflib
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from case import Case
from facts import facts
from invent import invent

STRETCHES = (1.0, 0.85, 1.15)


def stretched(text: str, by: float) -> str:
    return re.sub(r"(?m)^sleep (\d+)s$", lambda sleep: f"sleep {round(int(sleep[1]) * by)}s", text)


def closest(binary: str, path: Path, real: str, seeds: int) -> list[str]:
    """The smallest difference between the real facts and those of any seed; empty if one agrees."""
    case, best = Case.load(path), ["sandtable gave no report"]
    seen: set[str] = set()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(1, seeds + 1):
            stretch = STRETCHES[seed % 3] if seed > seeds // 4 else 1.0
            trial = Path(folder) / path.name
            trial.write_text(stretched(path.read_text(), stretch))
            done = subprocess.run(
                [binary, "run", str(trial), "--json", "--no-fixes", "--seed", str(seed)],
                capture_output=True,
                text=True,
                timeout=60,
                check=False,
            )
            ours = facts(json.loads(done.stdout), case.details)
            if ours in seen:
                continue
            diff = list(
                difflib.unified_diff(
                    real.splitlines(), ours.splitlines(), "nomad", f"sandtable --seed {seed}", lineterm="", n=0
                )
            )
            if not seen or len(diff) < len(best):
                best = diff
            if not best:
                break
            seen.add(ours)
    return best


def duel(binary: str, folder: Path, number: int, seeds: int) -> str:
    """Real runs are kept in the folder as N.1.facts and N.2.facts, and are not played twice."""
    path = folder / f"{number}.txtar"
    if not path.exists():
        path.write_text(invent(number))
    diff: list[str] = []
    for run in (1, 2):
        kept = folder / f"{number}.{run}.facts"
        if not kept.exists():
            from record import play_isolated

            try:
                kept.write_text(facts(play_isolated(Case.load(path)), Case.load(path).details))
            except RuntimeError as error:
                print(f"skipped {number}: {str(error).strip().splitlines()[-1][:120]}", flush=True)
                return "skipped"
        diff = closest(binary, path, kept.read_text(), seeds)
        if not diff:
            return "agree" if run == 1 else "agree on the second run"
    print(f"DISAGREE {path.name}", *diff[:24], sep="\n  ", flush=True)
    return "disagree"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True, help="the sandtable binary")
    parser.add_argument("--folder", type=Path, required=True, help="where scenarios and real runs are kept")
    parser.add_argument("--numbers", help="FIRST-LAST; by default, the scenarios in the folder")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=8, help="clusters at a time; they mostly sleep")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    if args.numbers:
        first, last = map(int, args.numbers.split("-"))
        numbers = list(range(first, last + 1))
    else:
        numbers = sorted(int(path.stem) for path in args.folder.glob("*.txtar"))
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(lambda number: duel(args.bin, args.folder, number, args.seeds), numbers))
    print(
        ", ".join(
            f"{results.count(kind)} {kind}" for kind in ("agree", "agree on the second run", "disagree", "skipped")
        )
    )
    return 1 if "disagree" in results or not numbers else 0


if __name__ == "__main__":
    sys.exit(main())
