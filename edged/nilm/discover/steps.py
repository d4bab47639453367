"""The mains' changes as steps between levels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edged.nilm.bank.changes import SMALLEST_W
from edged.nilm.bank.looks import Change
from edged.nilm.discover.survey import Survey

OVERSHOOT_FRAMES = 3  # a smaller fall this soon after a rise is its inrush dying away
WARM_UP_S = 300.0  # most of a start has died away by then
DOUBTS = 5.0  # a step smaller than this many times the doubt in a solar reading may be a cloud


class Step(NamedTuple):
    row: int  # the first frame at the new level
    quiet_until: int  # the row at which the next change begins
    time_s: float
    stretch: int
    before_w: float
    step_w: float
    settled_w: float  # what a rise has come to by the next change
    error_w: float
    step_var: float  # NaN if it is not measured


def find_steps(survey: Survey) -> list[Step]:
    firsts = np.array([rows.start for rows in survey.stretches])
    changes = [look.change for look in survey.looks if look.change]
    stretch = firsts.searchsorted([survey.row(change.halfway_s) for change in changes], "right") - 1
    return [
        step
        for index in np.unique(stretch).tolist()
        for step in _steps(survey, index, [changes[at] for at in np.flatnonzero(stretch == index)])
    ]


def _steps(survey: Survey, stretch: int, changes: list[Change]) -> Iterator[Step]:
    house_w, rows = survey.frames.house_w, [survey.row(change.halfway_s) for change in changes]
    begins = [*(survey.row(change.time_s[change.first]) for change in changes), survey.stretches[stretch].stop]
    at = 0
    while at < len(changes):
        change, row = changes[at], rows[at]
        step_w, step_var = change.step_w, change.step_var if change.reactive else np.nan
        at += 1
        if at < len(changes) and rows[at] - row <= OVERSHOOT_FRAMES and 0 < -changes[at].step_w < step_w - SMALLEST_W:
            step_w, step_var = (
                changes[at].before_w + changes[at].step_w - change.before_w,
                step_var + changes[at].step_var,
            )
            at += 1
        end = max(min(begins[at], survey.row(change.halfway_s + WARM_UP_S)), row + 1)
        settled_w = float(np.median(house_w[max(end - 3, row) : end])) - change.before_w
        settled_w = settled_w if 0.6 * step_w < settled_w < 1.2 * step_w else step_w
        if abs(step_w) > DOUBTS * survey.frames.doubt_w[row]:
            sizes = change.before_w, step_w, settled_w, change.error_w, step_var
            yield Step(row, begins[at], change.halfway_s, stretch, *sizes)
