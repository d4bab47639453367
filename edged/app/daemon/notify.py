"""Telling systemd that we are ready, alive and stopping."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    """Does nothing when systemd is not listening."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(message.encode(), socket.MSG_DONTWAIT, f"\0{address[1:]}" if address[0] == "@" else address)


def watchdog_period_s() -> float:
    """Half of what systemd allows; infinite if it keeps no watch."""
    return float(os.environ.get("WATCHDOG_USEC", "inf")) / 2e6
