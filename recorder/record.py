#!/usr/bin/env python3
"""Runs cases on real Nomad and writes NAME.facts and NAME.transcript beside each. Needs root."""

import argparse
import difflib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from case import Case
from facts import Json, facts
from lab import Lab

DEFAULT_VERSION = "1.11.3"
ISOLATE = ["unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
UNITS = {"ms": 0.001, "s": 1, "m": 60, "": 1}


def nomad_for(case: Case) -> Path:
    """The binary of the case's version, installed from conda-forge on first use."""
    named = re.search(r'^nomad_version\s*=\s*"(.+)"', case.files["cluster.hcl"], re.MULTILINE)
    version = named[1] if named else DEFAULT_VERSION
    prefix = Path(os.environ.get("NOMAD_RELEASES", Path.home() / ".cache/nomad-releases")) / version
    if not (prefix / "bin/nomad").exists():
        print(f"Installing Nomad {version} from conda-forge into {prefix}", file=sys.stderr)
        install = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge", f"nomad={version}"]
        subprocess.run(install, check=True, stdout=sys.stderr)
    return prefix / "bin/nomad"


def play(case: Case, folder: Path, then: str | None) -> Json:
    """Boots the case's cluster and runs its steps. Only ever called inside ISOLATE."""
    nomad = nomad_for(case)
    path = f"{nomad.parent}:{os.environ['PATH']}"
    os.environ.clear()
    os.environ.update(
        PATH=path, HOME=str(folder), CHECKPOINT_DISABLE="1", NOMAD_CLI_NO_COLOR="1", NOMAD_CLI_SHOW_HINTS="0"
    )
    os.chdir(folder)
    for name, text in case.files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    lab = Lab(nomad, folder, case.files["cluster.hcl"])
    lab.boot()
    report: Json = {"steps": [], "snapshots": []}
    last_output = ""
    for line in case.files.get("steps.txt", "").splitlines():
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        verb, *words = shlex.split(line)
        exit_code, output = 0, ""
        if verb == "nomad":
            command = [verb, *map(lab.resolve, words)]
            done = subprocess.run(
                command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=180, check=False
            )
            exit_code, output = done.returncode, done.stdout
            last_output = output
        elif verb == "expect":
            if " ".join(words[0].split()) not in " ".join(last_output.split()):
                raise RuntimeError(f"{line}\nis not in:\n{last_output}")
        elif verb == "sleep":
            time.sleep(sum(float(n) * UNITS[unit] for n, unit in re.findall(r"([\d.]+)(ms|s|m|)", words[0])))
        elif verb == "snapshot":
            report["snapshots"].append(lab.snapshot(words[0]))
        elif verb in ("start", "stop", "partition", "heal"):
            getattr(lab, verb)(words[0])
        else:
            raise RuntimeError(f"unknown step: {line}")
        report["steps"].append({"command": line.strip(), "exit_code": exit_code, "output": output})
    if then:
        subprocess.run(["bash", "-c", then], check=False)
    return report


def play_isolated(case: Case, then: str | None = None) -> Json:
    nomad_for(case)
    with tempfile.TemporaryDirectory(prefix="lab") as folder:
        inner = [sys.executable, os.path.abspath(__file__), "--inside", folder, str(case.path.resolve())]
        done = subprocess.run(
            [*ISOLATE, *inner, *(["--exec", then] if then else [])],
            stderr=None if then else subprocess.PIPE,
            text=True,
            check=False,
        )
        if done.returncode:
            raise RuntimeError((done.stderr or "the run failed")[-2500:])
        report: Json = json.loads((Path(folder) / "report.json").read_text().replace(folder, "."))
        return report


def record(path: Path, runs: int) -> bool:
    """Keeps a recording only if every run gives the same facts."""
    try:
        case = Case.load(path)
        reports = [play_isolated(case) for _ in range(runs)]
    except (RuntimeError, ValueError) as error:
        print(f"FAILED {path.name}\n{error}", flush=True)
        return False
    if not reports[0]["snapshots"]:
        print(f"FAILED {path.name}\na case needs a snapshot step", flush=True)
        return False
    first, *others = (facts(report, case.details) for report in reports)
    for other in others:
        if other != first:
            diff = difflib.unified_diff(first.splitlines(), other.splitlines(), "one run", "another", lineterm="", n=0)
            print(f"UNSTABLE {path.name}", *diff, sep="\n", flush=True)
            return False
    case.facts_path.write_text(first)
    path.with_suffix(".transcript").write_text("".join(f"$ {s['command']}\n{s['output']}" for s in reports[0]["steps"]))
    print(f"recorded {path.name}", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=2, help="runs that must agree")
    parser.add_argument("--jobs", type=int, default=2, help="cases at a time")
    parser.add_argument(
        "--exec", help="record nothing: after the steps, run this shell command inside the live cluster"
    )
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        if os.getpid() != 1:
            parser.error("--inside runs only in the namespaces that this script makes")
        report = play(Case.load(args.cases[0]), args.inside, args.exec)
        (args.inside / "report.json").write_text(json.dumps(report))
        return 0
    if args.exec:
        play_isolated(Case.load(args.cases[0]), args.exec)
        return 0
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(lambda path: record(path, args.runs), args.cases))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
