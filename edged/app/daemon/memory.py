"""Keeping the daemon's memory small."""

import ctypes
import platform

M_ARENA_MAX = -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, so each of the page's threads would keep what its largest view took.

    Call this before any thread is started.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
