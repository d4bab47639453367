"""Heavy work runs in a child process, so that its imports and its memory leave with it."""

import os
import pickle
import pkgutil
import signal
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any, BinaryIO

from edged.base.errors import InputError

STOPPED = "it took too long, or the machine ran out of memory"


class Child:
    """Calls `function`, given as `module:name`, which this process need not import. Values travel pickled."""

    def __init__(self, function: str, *arguments: object) -> None:
        self._name = function.partition(":")[2]
        self._output = _file_in_memory(self._name)
        self._errors = _file_in_memory(self._name)
        with _file_in_memory(self._name) as given:
            pickle.dump(arguments, given)
            given.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, function],
                stdin=given,
                stdout=self._output,
                stderr=self._errors,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            )
        with suppress(OSError):  # it yields the processor to the daemon, and is the first to go when memory runs out
            os.setpriority(os.PRIO_PROCESS, self._process.pid, 19)
            Path(f"/proc/{self._process.pid}/oom_score_adj").write_text("500")

    @property
    def done(self) -> bool:
        return self._process.poll() is not None

    def result(self, within_s: float = 0.0) -> Any:
        """A child that is still at work after that time is ended. Any failure is raised as an InputError."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(within_s)
        self._process.kill()
        with self._output as output, self._errors as errors:
            status = self._process.wait()
            output.seek(0)
            errors.seek(0)
            if status:
                last_line = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                cause = STOPPED if status == -signal.SIGKILL else last_line
                raise InputError(f"{self._name} ended with status {status}: {cause}")
            if isinstance(result := pickle.load(output), InputError):
                raise result
            return result

    def kill(self) -> None:
        """From another thread than the one that waits for the result."""
        self._process.kill()

    def stop(self) -> None:
        """End it, and drop its result."""
        with suppress(InputError):
            self.result()


def _file_in_memory(name: str) -> BinaryIO:
    """Unlike a pipe it never fills, and unlike a temporary file it does not wear the SD card."""
    return os.fdopen(os.memfd_create(name), "w+b")


def _call(function: str) -> object:
    try:
        with redirect_stdout(sys.stderr):
            return pkgutil.resolve_name(function)(*pickle.load(sys.stdin.buffer))
    except InputError as error:
        return error


if __name__ == "__main__":
    pickle.dump(_call(sys.argv[1]), sys.stdout.buffer)
