"""Fitting a lesson's rounds in a child process, since the libraries for it would double the daemon's memory."""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence

from edged.base.errors import InputError
from edged.meter.frames import Frames
from edged.nilm.learn.lesson import Fit

LONGEST_S = 300.0


def fit_apart(recordings: Sequence[Frames]) -> Fit:
    command, environment = [sys.executable, "-P", "-m", __name__], os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    try:
        child = subprocess.run(
            command, input=pickle.dumps(recordings), capture_output=True, env=environment, timeout=LONGEST_S, check=True
        )
    except subprocess.TimeoutExpired as error:
        raise InputError(f"fitting took more than {LONGEST_S:.0f} s") from error
    except subprocess.CalledProcessError as error:
        last_words = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"fitting ended with status {error.returncode}: {last_words}") from error
    fit: Fit = pickle.loads(child.stdout)
    return fit


if __name__ == "__main__":
    os.nice(10)
    from edged.nilm.learn.alone import learn_alone

    pickle.dump(learn_alone("taught", pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
