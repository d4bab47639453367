"""Serving the set-up page in the daemon's place."""

import logging
import signal
import sys
from pathlib import Path

from edged.app.config import Unfinished
from edged.app.daemon.notify import notify, watchdog_period_s
from edged.app.onboarding.wizard import Wizard
from edged.app.web.server import serving_site
from edged.base.errors import InputError

log = logging.getLogger(__name__)


def set_up(path: Path, settings: Unfinished) -> None:
    """Returns once the owner has saved the settings."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())
    try:
        with Wizard(path, settings) as wizard, serving_site(wizard.wsgi, settings.web):
            log.info("%s names no nodes yet. Set edged up at %s", path, settings.web.url)
            notify("READY=1")
            while not wizard.saved.wait(min(watchdog_period_s() / 2, 60.0)):
                notify("WATCHDOG=1")
    except OSError as error:
        raise InputError(f"{path} names no nodes, and the set-up page cannot begin: {error.strerror}") from error
