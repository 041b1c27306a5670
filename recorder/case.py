"""A conformance case: a txtar bundle whose comment says how closely to compare."""

import re
from dataclasses import dataclass
from pathlib import Path

DETAILS = {"names", "nodes", "layout", "tasks", "events", "ports", "scores", "resources", "fingerprint"}


@dataclass
class Case:
    path: Path
    details: set[str]
    files: dict[str, str]

    @classmethod
    def load(cls, path: Path) -> "Case":
        comment, *parts = re.split(r"^-- (.+?) --\n", path.read_text(), flags=re.MULTILINE)
        details = set(" ".join(re.findall(r"^detail:(.*)$", comment, re.MULTILINE)).split())
        if unknown := details - DETAILS:
            raise ValueError(f"{path.name}: unknown detail {sorted(unknown)}")
        return cls(path, details, dict(zip(parts[::2], parts[1::2], strict=True)))

    @property
    def facts_path(self) -> Path:
        return self.path.with_suffix(".facts")
