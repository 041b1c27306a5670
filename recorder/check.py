#!/usr/bin/env python3
"""Runs cases on sandtable and compares each with what real Nomad did."""

import argparse
import difflib
import json
import subprocess
import sys
from pathlib import Path

from case import Case
from facts import facts

RECORDED = Path(__file__).parent.parent / "tests/conformance"


def differences(binary: str, case: Case, seed: int) -> list[str]:
    command = [binary, "run", str(case.path), "--json", "--seed", str(seed)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=20, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return [str(error)]
    try:
        actual = facts(json.loads(done.stdout), case.details)
    except (ValueError, KeyError, TypeError) as error:
        return [f"unreadable report ({error!r}): {done.stderr[-400:]}"]
    expected = case.facts_path.read_text()
    return list(
        difflib.unified_diff(
            expected.splitlines(), actual.splitlines(), "nomad", f"sandtable --seed {seed}", lineterm="", n=1
        )
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True, help="the sandtable binary")
    parser.add_argument("--seeds", type=int, default=3, help="a case must hold on this many random seeds")
    parser.add_argument("cases", nargs="*", type=Path, default=sorted(RECORDED.glob("*.txtar")))
    args = parser.parse_args()
    failed = 0
    for path in args.cases:
        case = Case.load(path)
        for seed in range(1, args.seeds + 1):
            if diff := differences(args.bin, case, seed):
                print(f"FAIL {path.name}", *diff[:30], sep="\n  ")
                failed += 1
                break
    print(f"{len(args.cases) - failed} passed, {failed} failed")
    return 1 if failed or not args.cases else 0


if __name__ == "__main__":
    sys.exit(main())
