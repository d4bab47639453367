"""Whose runs are whose, and what that leaves of the house."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.bank import Bank
from edged.nilm.bank.estimates import Split
from edged.nilm.devices.background import Background
from edged.nilm.devices.library import Library
from edged.nilm.discover.runs import Run, power_of
from edged.nilm.discover.steps import Step
from edged.nilm.discover.survey import Survey
from edged.nilm.learn.background import fit_background
from edged.nilm.learn.stretches import true_spans

BLOCK = 20_000  # frames
NEAR_FRAMES = 3  # a switch and its step are this close
CLAIMED = 0.3  # a step is not free if the devices made this share of it
SHOWN = 0.5  # a step shows a switch if it has this share of it
CONFIRMED = 0.6  # of a load's energy
ON_W = 1.0


@dataclass(frozen=True, eq=False)
class Account:
    survey: Survey
    runs: Mapping[str, Sequence[Run]]  # by device id
    standby_w: float

    @classmethod
    def by_the_bank(cls, survey: Survey, library: Library) -> Self:
        """What the owner forgot still takes its own steps, so that no other load is made of them."""
        devices = tuple(device for device in (*library.devices, *library.forgotten) if device.id not in survey.metered)
        runs, done = defaultdict[str, list[Run]](list), 0
        for split in _splits(survey, library.model_copy(update={"devices": devices})) if devices else ():
            for device in devices:
                watts = split.settled.of(device.id) - device.standby_w
                _extend(runs[device.id], done, watts * ~survey.frames.after_gap[done : done + len(watts)])
            done += len(split.settled)
        return cls(survey, runs, sum(device.standby_w for device in devices))

    def with_runs(self, runs: Mapping[str, Sequence[Run]]) -> Self:
        return type(self)(self.survey, {**self.runs, **runs}, self.standby_w)

    def unclaimed(self, steps: Sequence[Step]) -> list[Step]:
        return [step for step in steps if self._is_free(step.row, step.step_w)]

    def confirms(self, id: str, proposed: Sequence[Run], steps: Sequence[Step]) -> bool:
        """Whether most of the proposed runs are followed, and most of what is followed begins and ends with a step."""
        proposed_w, followed_w = power_of(self.survey, proposed), power_of(self.survey, self.runs[id])
        rows, steps_w = np.array([(step.row, step.step_w) for step in steps]).T

        def shown(row: int, step_w: float) -> bool:
            near = slice(*rows.searchsorted([row - NEAR_FRAMES, row + NEAR_FRAMES + 1]))
            return bool((steps_w[near] / step_w > SHOWN).any())

        backed = [
            run for run in self.runs[id] if shown(run.first, run.power_w[:3].min()) and shown(run.end, -run.power_w[-1])
        ]
        return bool(
            np.minimum(proposed_w, followed_w).sum() > CONFIRMED * proposed_w.sum()
            and power_of(self.survey, backed).sum() > CONFIRMED * followed_w.sum()
        )

    def background(self) -> Background | None:
        survey = self.survey
        changes = (look.change for look in survey.looks if look.change)
        free = [change for change in changes if self._is_free(survey.row(change.halfway_s), change.step_w)]
        return fit_background(free, survey.frames.house_w - self._running_w - self.standby_w, survey.watched_s)

    @cached_property
    def _running_w(self) -> Floats:
        return power_of(self.survey, [run for runs in self.runs.values() for run in runs])

    def _is_free(self, row: int, step_w: float) -> bool:
        near_w = np.sign(step_w) * self._running_w[max(row - NEAR_FRAMES, 0) : row + NEAR_FRAMES + 1]
        return bool((near_w - np.minimum.accumulate(near_w)).max() < CLAIMED * abs(step_w))


def _splits(survey: Survey, library: Library) -> Iterator[Split]:
    bank = Bank(library, live=False)
    for first in range(0, len(survey.frames), BLOCK):
        yield bank.feed(survey.frames[first : first + BLOCK])
    yield bank.flush()


def _extend(runs: list[Run], first: int, watts: Floats) -> None:
    for begin, end in true_spans(watts > ON_W).tolist():
        run = Run(first + begin, watts[begin:end].copy())
        if runs and runs[-1].end == run.first:
            run = Run(runs[-1].first, np.append(runs.pop().power_w, run.power_w))
        runs.append(run)
