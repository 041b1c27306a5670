#!/usr/bin/env python3
"""Checks that `sandtable config validate` says of each config in FOLDER what Nomad said: BINARY FOLDER."""

import csv
import subprocess
import sys
from pathlib import Path

binary, folder = (Path(argument).resolve() for argument in sys.argv[1:3])
with (folder / "verdicts.tsv").open() as table:
    rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
wrong = 0
for row in rows:
    run = subprocess.run([binary, "config", "validate", row["file"]], cwd=folder, capture_output=True, text=True)
    output = run.stdout + run.stderr
    is_valid = row["verdict"] == "valid"
    agrees = (
        run.returncode == (0 if is_valid else 1)
        and ("Error loading configuration" in output) == (row["parses"] == "no")
        and ("Configuration is valid!" if is_valid else row["message"]) in output
    )
    if not agrees:
        wrong += 1
        print(f"{row['file']}: Nomad says {row['verdict']} {row['message']}\n{output}")
print(f"{len(rows) - wrong} of {len(rows)} agent configs agree")
sys.exit(1 if wrong or not rows else 0)
