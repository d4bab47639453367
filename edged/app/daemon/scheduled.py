"""The daemon's scheduled jobs, and what becomes of their results."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from edged.app.child import Child
from edged.app.daemon.daemon import RECOMPUTE, Daemon
from edged.app.daemon.jobs import Job
from edged.base.units import DAY_S
from edged.io.store import resplit
from edged.io.store.history import read_history
from edged.nilm.devices.device import Device
from edged.nilm.discover.findings import Findings
from edged.nilm.edits import edits

if TYPE_CHECKING:
    from edged.gemello.export import Export

log = logging.getLogger(__name__)

RECOMPUTE_EVERY_S = 900.0  # besides at once, when the library changes


def scheduled_jobs(daemon: Daemon) -> list[Job]:
    household = daemon.config.household
    features = partial(Child, "edged.app.history.features:features", household, daemon.config.gemello)
    jobs = [Job("gemello", DAY_S, features, partial(_send_features, daemon))]
    if household.keeps_signal and household.metered:
        learn = partial(Child, "edged.app.history.learning:learn_plugs", household)
        jobs.append(Job("plugs", DAY_S / 4, learn, partial(_refit, daemon)))
    if household.keeps_signal:
        discover = partial(Child, "edged.app.history.learning:discover", household)
        jobs += [Job("discovery", DAY_S / 6, discover, partial(_add_loads, daemon)), recompute_job(daemon)]
    return jobs


def recompute_job(daemon: Daemon) -> Job:
    def begin() -> Child | None:
        with read_history(daemon.config.state_dir) as history:
            outdated = resplit.outdated_days(history.connection, daemon.fingerprint)
        return Child("edged.app.history.recompute:recompute", daemon.config.household) if outdated else None

    return Job(
        RECOMPUTE,
        RECOMPUTE_EVERY_S,
        begin,
        partial(log.info, "Split %d days of history by appliance again, with the present library"),
    )


def _send_features(daemon: Daemon, export: "Export") -> None:
    time_s = daemon.clock.time_s
    daemon.outputs.add_point("edged_ami", "total", export.features, time_s)
    if daemon.config.gemello.share:
        daemon.outputs.post_message("gemello", export.model_dump(mode="json"), time_s)


def _refit(daemon: Daemon, models: Sequence[Device]) -> None:
    library = daemon.library_file.library
    if edits.refit(library, models) is not library:
        daemon.config.household.change_library(partial(edits.refit, models=models))
        log.info("Learnt from the appliances' own meters")


def _add_loads(daemon: Daemon, findings: Findings) -> None:
    library = daemon.library_file.library
    if findings.added_to(library) is not library:
        daemon.config.household.change_library(findings.added_to)
    if new := [device.id for device in findings.devices if device.id not in library.used_ids]:
        log.info("Discovered %s", ", ".join(new))
