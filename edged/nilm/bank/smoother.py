"""The fixed-lag smoother: each observation is decided once, with all that came after it. (15) of docs/model.md."""

from math import inf

from edged.nilm.bank.drawing import Drawing
from edged.nilm.bank.filter import Posterior
from edged.nilm.bank.hypotheses import Hypothesis
from edged.nilm.bank.runs import Run

NEGLIGIBLE = 1e-4  # of the support
LARGE_W = 600.0
AGREED = 0.995  # an observation is decided early once the hypotheses agree this far on every device
PATIENCE = 0.2  # a backward pass costs as much as there is to decide, so one is made after this share of that time


class Smoother:
    """With no lag it gives the filter's own answer, which is the live estimate."""

    def __init__(self, drawing: Drawing, lag_s: float, devices: int, is_one_path: bool) -> None:
        """With `is_one_path` it traces the likeliest hypothesis back, which gives whole runs to learn from."""
        self._is_one_path = is_one_path
        self._drawing = drawing
        self._lag_s = lag_s
        self._undecided: list[Posterior] = []
        self._earliest_s: list[float] = []  # for each of them: the frames before this were given out without it
        self._pass_s = -inf
        self._confidences = [1.0 for _ in range(devices)]
        self._candidates: list[Run] = []

    def undecided_from_s(self) -> float:
        return self._earliest_s[0] if self._undecided else inf

    def add(self, posterior: Posterior, due_s: float) -> None:
        """The frames before `due_s` may not wait for it."""
        observation = posterior.observation
        self.decide_before(inf if posterior.is_restart else due_s)
        self._undecided.append(posterior)
        self._earliest_s.append(max(observation.start_s, due_s))
        if not self._lag_s:
            self.decide_before(inf)
        elif observation.end_s >= self._pass_s:
            self._pass_s = observation.end_s + PATIENCE * (observation.end_s - self._earliest_s[0])
            self._decide(self._pass_s - self._lag_s)

    def decide_before(self, due_s: float) -> None:
        if self._undecided and self._earliest_s[0] < due_s:
            self._decide(due_s)

    def _decide(self, due_s: float) -> None:
        """Those that start before this time, and any after them that are agreed on."""
        self._pass_backward()
        decided = 0
        for posterior in self._undecided:
            runs = self._median_runs(posterior.hypotheses)
            if self._earliest_s[decided] >= due_s and not self._is_agreed(runs):
                break
            self._drawing.add(posterior, self._earliest_s[decided], runs, self._confidences)
            decided += 1
            if self._lag_s:  # nothing will look further back, so what lies there can be freed
                for hypothesis in posterior.hypotheses:
                    hypothesis.origins = None
                    hypothesis.parent = None
        del self._undecided[:decided]
        del self._earliest_s[:decided]

    def _is_agreed(self, runs: list[Run]) -> bool:
        """A large run that is still going on may yet last too long to be its device's."""
        latest = self._undecided[len(self._undecided) - 1].hypotheses[0]
        for device in range(len(self._confidences)):
            run = runs[device]
            is_open = run is latest.runs[device] and run.steady_w > LARGE_W and not run.mode.is_varying
            if is_open or self._confidences[device] < AGREED:
                return False
        return not self._is_one_path

    def _pass_backward(self) -> None:
        latest = len(self._undecided) - 1
        for hypothesis in self._undecided[latest].hypotheses:
            hypothesis.support = 0.0 if self._is_one_path else hypothesis.weight
        if self._is_one_path:
            self._undecided[latest].hypotheses[0].support = 1.0
        for index in range(latest, 0, -1):
            posterior = self._undecided[index]
            earlier = self._undecided[index - 1].hypotheses
            if posterior.explained:
                _pass_support(posterior.hypotheses, posterior.explained, self._is_one_path)
                _pass_support(posterior.explained, earlier, self._is_one_path)
            else:
                _pass_support(posterior.hypotheses, earlier, self._is_one_path)

    def _median_runs(self, hypotheses: list[Hypothesis]) -> list[Run]:
        """Each device's median run, which is the guess that misassigns the least energy."""
        best = hypotheses[0]
        for hypothesis in hypotheses:
            if hypothesis.support > best.support:
                best = hypothesis
        runs = best.runs
        for device in range(len(self._confidences)):
            confidence = _support_of_mode(hypotheses, device, runs[device])
            if confidence < 0.5 or (runs[device].mode.is_varying and best.support < 0.5):
                runs = runs.copy()
                runs[device] = self._median_run(hypotheses, device)
                confidence = _support_of_mode(hypotheses, device, runs[device])
            self._confidences[device] = confidence
        return runs

    def _median_run(self, hypotheses: list[Hypothesis], device: int) -> Run:
        for hypothesis in hypotheses:
            hypothesis.runs[device].support = -1.0
        candidates = self._candidates
        for hypothesis in hypotheses:
            run = hypothesis.runs[device]
            if run.support < 0:
                run.support = 0.0
                candidates.append(run)
            run.support += hypothesis.support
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


def _pass_support(children: list[Hypothesis], parents: list[Hypothesis], is_one_path: bool) -> None:
    """Each parent gets the share of a child's support that it gave of the child's weight."""
    for parent in parents:
        parent.support = 0.0
    for child in children:
        if child.support < NEGLIGIBLE:
            continue
        if is_one_path and child.parent is not None:
            child.parent.support = 1.0
            continue
        share = child.support / child.prior_weight
        origin = child.origins
        while origin is not None:
            origin.parent.support += share * origin.weight
            origin = origin.following


def _support_of_mode(hypotheses: list[Hypothesis], device: int, run: Run) -> float:
    support = 0.0
    for hypothesis in hypotheses:
        if hypothesis.runs[device].mode is run.mode:
            support += hypothesis.support
    return support
