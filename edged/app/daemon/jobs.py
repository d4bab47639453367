"""Heavy work on a schedule. Each job is a child process, so that its imports and its memory leave with it."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edged.base.errors import InputError

log = logging.getLogger(__name__)

REST_S = 60.0  # after the start and between jobs
LONGEST_S = 3600.0


@dataclass(frozen=True, slots=True)
class Job:
    """The child only reads the state. It prints its result, and `finish` applies that inside the daemon."""

    name: str
    every_s: float
    arguments: Sequence[str]  # for Python: a module and its own arguments
    finish: Callable[[str], None]


class Schedule:
    """Runs one job at a time."""

    def __init__(self, jobs: Sequence[Job], monotonic_s: float, ran_s: Mapping[str, float] | None = None) -> None:
        self.ran_s = dict(ran_s or {})  # when each last began, which is kept across restarts
        self._jobs, self._since_s = jobs, monotonic_s
        self._child: _Child | None = None

    @property
    def busy(self) -> bool:
        return self._child is not None

    def step(self, monotonic_s: float, time_s: float) -> None:
        try:
            if self._child and (self._child.process.poll() is not None or monotonic_s > self._since_s + LONGEST_S):
                child, self._child, self._since_s = self._child, None, monotonic_s
                child.job.finish(child.result())
            elif not self._child and monotonic_s >= self._since_s + REST_S and (job := self._due(time_s)):
                self.ran_s[job.name], self._since_s = time_s, monotonic_s
                self._child = _Child(job)
        except (InputError, OSError, ValueError) as error:
            log.warning("A scheduled job failed, and will be tried again at its next turn: %s", error)

    def stop(self) -> None:
        if self._child:
            del self.ran_s[self._child.job.name]
            with suppress(InputError):
                self._child.result()
        self._child = None

    def _due(self, time_s: float) -> Job | None:
        return next((job for job in self._jobs if abs(time_s - self.ran_s.get(job.name, 0)) >= job.every_s), None)


class _Child:
    def __init__(self, job: Job) -> None:
        self.job = job
        self._output, self._errors = (os.fdopen(os.memfd_create(job.name), "w+") for _ in range(2))  # off the card
        command = [sys.executable, "-P", "-m", *job.arguments]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=self._output, stderr=self._errors, env=environment
        )
        with suppress(OSError):  # it yields the processor to the daemon, and is the first to go when memory runs out
            os.setpriority(os.PRIO_PROCESS, self.process.pid, 19)
            Path(f"/proc/{self.process.pid}/oom_score_adj").write_text("500")

    def result(self) -> str:
        """Ends the child if it is still at work."""
        self.process.kill()
        with self._output as output, self._errors as errors:
            status = self.process.wait()
            output.seek(0)
            errors.seek(0)
            if status:
                last_words = errors.read().strip().rpartition("\n")[2]
                raise InputError(f"{self.job.name} ended with status {status}: {last_words}")
            return output.read()
