"""The fixed-lag smoother: each observation is decided once, with all that came after it. (15) of docs/model.md."""

from array import array
from math import inf

import cython

from edged.nilm.bank.drawing import Drawing
from edged.nilm.bank.filter import Filter
from edged.nilm.bank.observations import Observation
from edged.nilm.bank.runs import Run
from edged.nilm.bank.trellis import Trellis

LARGE_W = 600.0
AGREED = 0.995  # an observation is decided early once the hypotheses agree this far on every device
PATIENCE = 0.2  # a backward pass costs as much as there is to decide, so one is made after this share of that time


@cython.no_gc
@cython.cclass
class Undecided:
    """An observation, and where its hypotheses are in the trellis."""

    def fill(self, observation: Observation, earliest_s: float, always_on_w: float, first: int, end: int) -> None:
        self.observation = observation
        self.earliest_s = earliest_s  # the frames before this were given out without it
        self.always_on_w = always_on_w
        self.first = first
        self.end = end


class Smoother:
    """With no lag it gives the filter's own answer, which is the live estimate."""

    def __init__(self, drawing: Drawing, lag_s: float, devices: int, is_one_path: bool) -> None:
        """With `is_one_path` it traces the likeliest hypothesis back, which gives whole runs to learn from."""
        self._is_one_path = is_one_path
        self._drawing = drawing
        self._lag_s = lag_s
        self._trellis = Trellis(is_one_path)
        self._undecided: list[Undecided] = []
        self._pass_s = -inf
        self._confidences = array("d", [1.0] * devices)
        self._candidates: list[Run] = []

    def undecided_from_s(self) -> float:
        return self._undecided[0].earliest_s if self._undecided else inf

    def add(self, observation: Observation, filter: Filter, due_s: float) -> None:
        """The filter has just taken this observation. The frames before `due_s` may not wait for it."""
        trellis = self._trellis
        self.decide_before(inf if filter.is_restart else due_s)
        if self._undecided and filter.explained:
            trellis.add(filter.explained)
        first = len(trellis.runs)
        trellis.add(filter.hypotheses)
        undecided = Undecided.__new__(Undecided)
        undecided.fill(observation, max(observation.start_s, due_s), filter.always_on_w(), first, len(trellis.runs))
        self._undecided.append(undecided)
        if not self._lag_s:
            self.decide_before(inf)
        elif observation.end_s >= self._pass_s:
            self._pass_s = observation.end_s + PATIENCE * (observation.end_s - self.undecided_from_s())
            self._decide(self._pass_s - self._lag_s)

    def decide_before(self, due_s: float) -> None:
        if self.undecided_from_s() < due_s:
            self._decide(due_s)

    def _decide(self, due_s: float) -> None:
        """Those that start before this time, and any after them that are agreed on."""
        self._trellis.pass_backward()
        decided = nodes = 0
        for each in self._undecided:
            runs = self._median_runs(each.first, each.end)
            if each.earliest_s >= due_s and not self._is_agreed(runs):
                break
            self._drawing.add(each.observation, each.earliest_s, each.always_on_w, runs, self._confidences)
            decided += 1
            nodes = each.end
        if decided:
            self._trellis.drop(nodes)
            del self._undecided[:decided]
            for each in self._undecided:
                each.first -= nodes
                each.end -= nodes

    def _is_agreed(self, runs: list[Run]) -> bool:
        """A large run that is still going on may yet last too long to be its device's."""
        latest = self._trellis.runs[self._undecided[len(self._undecided) - 1].first]
        for device in range(len(self._confidences)):
            run = runs[device]
            is_open = run is latest[device] and run.steady_w > LARGE_W and not run.mode.is_varying
            if is_open or self._confidences[device] < AGREED:
                return False
        return not self._is_one_path

    def _median_runs(self, first: int, end: int) -> list[Run]:
        """Of these nodes: each device's median run, which is the guess that misassigns the least energy."""
        trellis = self._trellis
        best = first
        for node in range(first, end):
            if trellis.support[node] > trellis.support[best]:
                best = node
        runs = trellis.runs[best]
        self._weigh_modes(first, end, runs)
        for device in range(len(self._confidences)):
            if self._confidences[device] < 0.5 or (runs[device].mode.is_varying and trellis.support[best] < 0.5):
                runs = runs.copy()
                runs[device] = self._median_run(first, end, device)
        if runs is not trellis.runs[best]:
            self._weigh_modes(first, end, runs)
        return runs

    def _weigh_modes(self, first: int, end: int, runs: list[Run]) -> None:
        """Each device's confidence is the support of the nodes that have it in the mode of this run."""
        for device in range(len(self._confidences)):
            self._confidences[device] = 0.0
        for node in range(first, end):
            support = self._trellis.support[node]
            if support:
                others = self._trellis.runs[node]
                for device in range(len(self._confidences)):
                    self._confidences[device] += support if others[device].mode is runs[device].mode else 0.0

    def _median_run(self, first: int, end: int, device: int) -> Run:
        trellis = self._trellis
        for node in range(first, end):
            run = trellis.runs[node][device]
            run.support = -1.0
        candidates = self._candidates
        for node in range(first, end):
            run = trellis.runs[node][device]
            if run.support < 0:
                run.support = 0.0
                candidates.append(run)
            run.support += trellis.support[node]
        median = candidates[0]
        least_w = inf
        for run in candidates:
            misassigned_w = -1e-6 * run.support
            for other in candidates:
                misassigned_w += other.support * abs(run.steady_w - other.steady_w)
            if misassigned_w < least_w:
                median = run
                least_w = misassigned_w
        candidates.clear()
        return median


def follow(
    observations: list[Observation], filter: Filter, smoothers: list[Smoother], dues_s: list[list[float]]
) -> None:
    """Filter each observation and smooth it. `dues_s` has, by smoother, the time before which frames may not wait."""
    for index in range(len(observations)):
        for track in range(len(smoothers)):
            smoothers[track].decide_before(dues_s[track][index])
        filter.update(observations[index])
        for track in range(len(smoothers)):
            smoothers[track].add(observations[index], filter, dues_s[track][index])
