"""Timing a series of calls under a cap, and summing it up."""

import math
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, TypeVar

T = TypeVar("T")
Figures = dict[str, Any]


def summary(milliseconds: Sequence[float], planned: int) -> Figures:
    """p99 is by nearest rank, so among fewer than a hundred it is the slowest."""
    ordered = sorted(milliseconds)
    p99 = ordered[math.ceil(0.99 * len(ordered)) - 1]
    return {"p50": median(ordered), "p99": p99, "done": len(ordered), "planned": planned}


def time_each(call: Callable[[T], object], inputs: Sequence[T], cap: float) -> Figures:
    """It stops early once the calls have taken `cap` seconds."""
    spans: list[float] = []
    for one in inputs:
        started = time.perf_counter()
        call(one)
        spans.append(1000 * (time.perf_counter() - started))
        if sum(spans) >= 1000 * cap:
            break
    return summary(spans, len(inputs))
