"""The figures of a run, in a JSON file that is written again after every step."""

import json
from pathlib import Path
from typing import Any

from benchmarks.compare.plan import Step
from benchmarks.compare.timing import Figures


class Results:
    """A step's entry has figures, or one of `failed` and `missing`, which say why it has none.

    A step that failed, or whose entry says `unfinished`, is run again.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        saved = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
        self.setting: dict[str, Any] = saved.get("setting", {})
        self.steps: dict[str, Figures] = saved.get("steps", {})

    def of(self, step: Step) -> Figures:
        return self.steps.get(str(step), {})

    def is_done(self, step: Step) -> bool:
        figures = self.of(step)
        return bool(figures) and not {"failed", "unfinished"}.intersection(figures)

    def value(self, step: Step, path: str) -> Any:
        """What stands at a dotted path in a finished step's figures, or None."""
        found: Any = self.of(step) if self.is_done(step) else {}
        for key in path.split("."):
            found = found.get(key) if found else None
        return found

    def put(self, step: Step, figures: Figures | None) -> None:
        """None forgets the step."""
        if figures is None:
            self.steps.pop(str(step), None)
        else:
            self.steps[str(step)] = figures
        self.path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self.path.with_suffix(".unfinished")
        unfinished.write_text(json.dumps({"setting": self.setting, "steps": self.steps}, indent=1) + "\n")
        unfinished.replace(self.path)
