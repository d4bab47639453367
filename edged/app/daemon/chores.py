"""The daemon's scheduled jobs, and what becomes of their results."""

import json
import logging
from functools import partial
from pathlib import Path

from edged.app.daemon.daemon import Daemon
from edged.app.daemon.jobs import Job
from edged.io.library import change_library
from edged.nilm.devices.library import Library
from edged.nilm.discover.findings import Findings
from edged.nilm.learn.lesson import Fit, Lesson

log = logging.getLogger(__name__)

DAY_S = 86_400.0


def chores(daemon: Daemon, config_path: Path) -> list[Job]:
    export = ["edged", "gemello", "export", "--config", str(config_path)]
    jobs = [Job("gemello", DAY_S, export, partial(_send_features, daemon))]
    if daemon.config.metered and daemon.config.storage.recordings_days:
        learn = ["edged.app.daemon.plug_lessons", str(config_path)]
        jobs.append(Job("plugs", DAY_S / 4, learn, partial(_add_devices, daemon)))
    if daemon.config.storage.recordings_days:
        discover = ["edged.app.daemon.discovery", str(config_path)]
        jobs.append(Job("discovery", DAY_S / 6, discover, partial(_add_loads, daemon)))
    return jobs


def _send_features(daemon: Daemon, output: str) -> None:
    export, time_s = json.loads(output), daemon.clock.time_s
    daemon.outputs.report("edged_ami", "total", export["features"], time_s)
    if daemon.config.gemello.share:
        daemon.outputs.share("gemello", export, time_s)


def _add_devices(daemon: Daemon, output: str) -> None:
    if learnt := Library.model_validate_json(output).devices:
        change_library(daemon.config.library_path, Lesson([Fit(device.id, device) for device in learnt]).added_to)
        log.info("Learnt from their own meters: %s", ", ".join(device.id for device in learnt))


def _add_loads(daemon: Daemon, output: str) -> None:
    findings, library = Findings.model_validate_json(output), daemon.library_file.library
    if findings.added_to(library) is not library:
        change_library(daemon.config.library_path, findings.added_to)
    if new := [device.id for device in findings.devices if device.id not in library.used_ids]:
        log.info("Discovered %s", ", ".join(new))
