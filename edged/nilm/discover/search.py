"""Discovery: propose loads from the steps that no device explains, let the bank try them, and look again."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np

from edged.meter.frames import Frames
from edged.nilm.devices.device import OFF, Device
from edged.nilm.devices.library import MAX_DEVICES, Library
from edged.nilm.discover.account import Account
from edged.nilm.discover.clusters import alike, find_clusters, resembles
from edged.nilm.discover.findings import Findings
from edged.nilm.discover.models import fit
from edged.nilm.discover.programmes import Load, energy, grouped
from edged.nilm.discover.runs import Run, find_runs, in_turn
from edged.nilm.discover.steps import find_steps
from edged.nilm.discover.survey import Survey, surveys

MOST_ROUNDS = 3
MOST_UNNAMED = 24  # more would be a chore to name
SMALLEST_W = 25.0  # smaller loads are too many to tell apart
LEAST_MEAN_W = 0.5  # 4 kWh a year
MORE_RUNS = 1.25  # an unnamed load is fitted again once there are this many times the runs


def find_loads(blocks: Iterable[Frames], library: Library, metered: Sequence[str] = ()) -> Findings:
    """In any amount of the mains, some days at a time. The `metered` plugs are taken off the house first."""
    findings = Findings()
    for survey in surveys(blocks, metered):
        findings = findings.followed_by(_search(survey, findings.added_to(library)))
        del survey  # before the next is gathered
    return findings


def _search(survey: Survey, library: Library) -> Findings:
    steps, account = find_steps(survey), Account.by_the_bank(survey, library)
    findings = Findings(background=account.background())
    for _ in range(MOST_ROUNDS):
        known = findings.added_to(library)
        proposals = list(_proposals(survey, known, account, find_runs(survey, account.unclaimed(steps))))
        if not proposals:
            break
        proposed = {device.id: runs for device, runs in proposals}
        trial = Findings(devices=tuple(d for d, _ in proposals), background=account.with_runs(proposed).background())
        tried = Account.by_the_bank(survey, trial.added_to(known))
        refuted = {id: account.runs.get(id, ()) for id, runs in proposed.items() if not tried.confirms(id, runs, steps)}
        if len(refuted) == len(proposed):
            break
        # The bank also finds the runs whose steps were hidden, so its account makes the better model.
        account = tried.with_runs(refuted)
        devices = [fit(survey, d.id, account.runs[d.id]) or d for d in trial.devices if d.id not in refuted]
        findings = findings.followed_by(Findings(devices=tuple(devices), background=account.background()))
    return findings


def _proposals(
    survey: Survey, library: Library, account: Account, runs: Sequence[Run]
) -> Iterator[tuple[Device, Sequence[Run]]]:
    ids = (id for number in count(1) if (id := f"load_{number}") not in library.used_ids)
    seen = {device.id: sum(way.seen for way in device.modes[OFF].next.values()) for device in library.devices}
    for load in _loads(survey, library, account, runs):
        grown = not load.id or len(load.runs) > max(MORE_RUNS * seen[load.id], seen[load.id] + 1) or load.parts > 1
        if grown and (device := fit(survey, load.id or next(ids), load.runs)):
            yield device, load.runs


def _loads(survey: Survey, library: Library, account: Account, runs: Sequence[Run]) -> list[Load]:
    """The unnamed loads, with any parts that they have gained; then the new ones, largest first."""
    unnamed = [device for device in library.devices if device.discovered]
    old = [Load(list(account.runs[device.id]), device.id) for device in unnamed if account.runs.get(device.id)]
    new: list[Load] = []
    sure, doubtful = find_clusters(runs)
    for cluster in sorted(sure, key=energy, reverse=True):
        if any(resembles(cluster, device) for device in (*library.devices, *library.forgotten)):
            continue
        if twin := next((load for load in new if alike(load.runs, cluster)), None):
            twin.runs = in_turn([*twin.runs, *cluster])
        elif np.median([run.size_w for run in cluster]) >= SMALLEST_W:
            new.append(Load(in_turn(cluster)))
    loads = grouped(survey, [*old, *new], doubtful)
    loads = [load for load in loads if load.id or energy(load.runs) >= LEAST_MEAN_W * len(survey.frames)]
    return loads[: len(old) + max(min(MOST_UNNAMED - len(unnamed), MAX_DEVICES - len(library.devices)), 0)]
