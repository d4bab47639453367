"""Whether the daemon in the container is at work."""

import socket
import time
from pathlib import Path

from edged.app.config import read_config, read_unfinished
from edged.base.errors import InputError
from edged.io.store.database import is_in_use
from edged.io.store.history import read_history

STUCK_S = 90.0  # ten saves


def trouble(settings: Path) -> str | None:
    try:
        unfinished = read_unfinished(settings)
        state_dir = (unfinished or read_config(settings)).state_dir
    except InputError:
        return None  # the owner is editing them, and a restart would only stop a daemon that works
    try:
        if unfinished and not is_in_use(state_dir):
            socket.create_connection(("127.0.0.1", unfinished.web.port), 5).close()
            return None
        if not is_in_use(state_dir):
            return "the daemon is not running"
        with read_history(state_dir) as history:
            age_s = time.time() - (history.state["clock"]["time_s"] if "clock" in history.state else 0.0)
        return f"the daemon has saved nothing for {age_s:.0f} s" if age_s > STUCK_S else None
    except (InputError, OSError) as error:
        return str(error)
