"""Debian's programs, whether installed or unpacked by `make programs`."""

import functools
import os
import shutil
import socket
import sysconfig
import time
from pathlib import Path

TOOLS = Path(__file__).parents[1] / ".tools"
_USR, _TRIPLET = TOOLS / "root/usr", sysconfig.get_config_var("MULTIARCH")
HOST_CC_FLAGS = [
    f"-idirafter{_USR}/include",
    f"-idirafter{_USR}/include/{_TRIPLET}",
    f"-B{_USR}/lib/{_TRIPLET}",
    f"-Wl,--disable-new-dtags,-rpath,{_USR}/lib/{_TRIPLET}",
]
"""Lets `gcc` build against headers and libraries that were unpacked rather than installed."""


@functools.cache
def find_unpacked_programs():
    """Let this process and its children find what was unpacked, after what is installed."""
    os.environ["PATH"] += f":{TOOLS / 'bin'}:/usr/sbin"


def program(name):
    find_unpacked_programs()
    path = shutil.which(name)
    assert path, f"{name} is missing: run `make programs`"
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what="the condition", timeout_s=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value
