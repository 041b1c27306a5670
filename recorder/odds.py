#!/usr/bin/env python3
"""Counts how often real Nomad places a job whose fate is luck, and writes that beside the case as NAME.odds.

The case's last step plans web.nomad.hcl. A plan changes nothing, so one cluster answers many times.
"""

import argparse
import json
import shlex
import tempfile
from pathlib import Path

from case import Case
from record import play_isolated


def count(path: Path, plans: int) -> str:
    with tempfile.NamedTemporaryFile("r") as answers:
        request = "nomad job run -output web.nomad.hcl > job.json"
        plan = "nomad operator api -X PUT /v1/job/web/plan < job.json; echo"
        play_isolated(
            Case.load(path), f"{request}; for n in $(seq {plans}); do {plan}; done > {shlex.quote(answers.name)}"
        )
        results = [json.loads(line) for line in answers if line.strip()]
    if len(results) != plans:
        raise RuntimeError(f"{path.name}: only {len(results)} of {plans} plans were answered")
    return f"{sum(not result['FailedTGAllocs'] for result in results)} of {plans}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--plans", type=int, default=200)
    args = parser.parse_args()
    for path in args.cases:
        placed = count(path, args.plans)
        path.with_suffix(".odds").write_text(placed)
        print(f"{path.name}: placed in {placed}", end="", flush=True)


if __name__ == "__main__":
    main()
