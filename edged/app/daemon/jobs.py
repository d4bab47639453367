"""Heavy work on a schedule, one child process at a time."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from edged.app.child import Child
from edged.base.errors import InputError

log = logging.getLogger(__name__)

REST_S = 60.0  # after the start and between jobs
LONGEST_S = 3600.0  # a job that takes longer is ended


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    every_s: float
    begin: Callable[[], Child | None]  # None if there is nothing to do
    finish: Callable[[Any], None]  # is given the child's result, inside the daemon


class Schedule:
    def __init__(self, jobs: Sequence[Job], monotonic_s: float, ran_s: Mapping[str, float] | None = None) -> None:
        self.ran_s = dict(ran_s or {})  # when each last began, which is kept across restarts
        self._jobs = jobs
        self._since_s = monotonic_s
        self._running: tuple[Job, Child] | None = None
        self._urgent: Job | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    def step(self, monotonic_s: float, time_s: float) -> None:
        if self._running:
            job, child = self._running
            if child.done or monotonic_s > self._since_s + LONGEST_S:
                self._running = None
                self._since_s = monotonic_s
                with _logging_failure_of(job):
                    job.finish(child.result())
        elif due := self._due(monotonic_s, time_s):
            self.ran_s[due.name] = time_s
            self._urgent = None
            with _logging_failure_of(due):
                if begun := due.begin():
                    self._running = due, begun
                    self._since_s = monotonic_s

    def hurry(self, name: str) -> None:
        """That job comes next, with no rest. Another that is running makes way, and is run again later."""
        self._urgent = next((job for job in self._jobs if job.name == name), None)
        if self._urgent and self._running and self._running[0] is not self._urgent:
            self.stop()

    def stop(self) -> None:
        """End the job that is running. It counts as never having run, so it is soon due again."""
        if self._running:
            job, child = self._running
            self._running = None
            del self.ran_s[job.name]
            child.stop()

    def _due(self, monotonic_s: float, time_s: float) -> Job | None:
        if self._urgent or monotonic_s < self._since_s + REST_S:
            return self._urgent
        due = [job for job in self._jobs if abs(time_s - self.ran_s.get(job.name, 0)) >= job.every_s]
        return min(due, key=lambda job: self.ran_s.get(job.name, 0), default=None)


@contextmanager
def _logging_failure_of(job: Job) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, ValueError) as error:
        log.warning("The job `%s` failed: %s. Measuring goes on, and it is tried again later", job.name, error)
