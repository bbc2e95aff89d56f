"""What Prometheus scrapes. No label names a workspace, a caller or anything that was written."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest

from teamlore import ErrorCode, TeamloreError
from teamlore.stages import measured

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 45)


class Metrics:
    """One process's counts."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._requests = self._counter("http_requests", "Answered requests.", "method", "route", "status")
        self._request_time = self._histogram("http_request", "Time to answer a request.", "route")
        self._operations = self._counter(
            "operations", "Operations, by error code or OK.", "operation", "outcome"
        )
        self._operation_time = self._histogram("operation", "Time of an operation.", "operation")
        self._stage_time = self._histogram("recall_stage", "Time of each stage of a recall.", "stage")

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        """Count a request. `route` is its pattern, not its path."""
        self._requests.labels(method, route, status).inc()
        self._request_time.labels(route).observe(seconds)

    @contextmanager
    def operation(self, name: str) -> Iterator[None]:
        """Count and time the block, and the stages inside it."""
        began, outcome = time.perf_counter(), str(ErrorCode.INTERNAL)
        try:
            with measured() as stages:
                yield
            outcome = "OK"
        except TeamloreError as error:
            outcome = error.code
            raise
        finally:
            self._operations.labels(name, outcome).inc()
            self._operation_time.labels(name).observe(time.perf_counter() - began)
        if name == "recall":
            for stage, seconds in stages.items():
                self._stage_time.labels(stage).observe(seconds)

    def text(self) -> bytes:
        """Everything, in the exposition format."""
        return generate_latest(self._registry)

    def _counter(self, name: str, help: str, *labels: str) -> Counter:
        return Counter(f"teamlore_{name}", help, labels, registry=self._registry)

    def _histogram(self, name: str, help: str, *labels: str) -> Histogram:
        return Histogram(f"teamlore_{name}_seconds", help, labels, registry=self._registry, buckets=_SECONDS)
