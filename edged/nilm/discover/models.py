"""A device from a load's runs, which stand in for a plug meter."""

from collections.abc import Sequence

import numpy as np

from edged.nilm.devices.device import Device
from edged.nilm.discover.programmes import uses
from edged.nilm.discover.runs import Run, power_of
from edged.nilm.discover.starts import sharpened
from edged.nilm.discover.survey import Survey
from edged.nilm.discover.types import describe, suggest
from edged.nilm.learn.appliance import Appliance
from edged.nilm.learn.stretches import Trace

LAST_RUNS = 5
SAME_RUN_S = 300.0  # to its owner, a shorter pause does not end a run


def fit(survey: Survey, id: str, runs: Sequence[Run]) -> Device | None:
    frames, power_w, others_w = survey.frames, power_of(survey, runs), np.zeros(len(survey.frames))
    traces = [Trace(frames[rows], power_w[rows], others_w[rows]) for rows in survey.stretches]
    appliance = Appliance(0, traces, survey.looks, watched=True)
    if not (device := appliance.fit(id).device):
        return None
    last_s = uses(survey, runs, SAME_RUN_S)[-LAST_RUNS:].round().tolist()
    labels = {
        "discovered": True,
        "suggestion": suggest(describe(frames, power_w)),
        "last_runs": tuple((start_s, end_s - start_s) for start_s, end_s in last_s),
    }
    return sharpened(survey, device, appliance.changes).model_copy(update=labels)
