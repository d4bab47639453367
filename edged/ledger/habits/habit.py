"""One appliance's usual runs and rests, and the one that it is in."""

import math
from collections import deque
from statistics import median

from edged.ledger.habits.remarks import Note, NoteKind

REMEMBERED = 100  # runs: three days of a fridge, weeks of a kettle
FEWEST_RUNS = 5  # fewer are no habit
# A run is noted once it has passed all three of these:
LONG_RUN = 3.0  # times its usual length
OVER_LONGEST = 1.5  # times its longest
GRACE_S = 3600.0  # more than its usual length
CYCLE_GRACE_S = 3 * 3600.0  # a fridge that has just been filled runs long, and nothing is wrong
LONGEST_SHARE = 0.98  # the longest run but for flukes
CYCLE_S = 3 * 3600.0  # a thermostat never rests for so long, day or night
CYCLED_S = 86_400.0  # it must have been watched for so long to be taken for one
LONG_REST, LEAST_REST_S = 3.0, 4 * 3600.0  # so that a few missed runs raise no alarm


class Habit:
    def __init__(self, id: str) -> None:
        self.id = id
        self.on = False
        self.since_s = math.nan
        self.due_s = math.inf
        """When the present run or rest becomes worth a note."""
        self._runs_s: deque[float] = deque(maxlen=REMEMBERED)
        self._rests_s: deque[float] = deque(maxlen=REMEMBERED)

    def switch(self, time_s: float) -> None:
        if time_s > self.since_s:
            (self._runs_s if self.on else self._rests_s).append(time_s - self.since_s)
        self.on = not self.on
        self.begin(time_s)

    def begin(self, time_s: float) -> None:
        """Count the present run or rest from here."""
        self.since_s = time_s
        self.due_s = math.inf
        if self.on and len(self._runs_s) >= FEWEST_RUNS:
            runs_s = sorted(self._runs_s)
            usual_s = median(runs_s)
            longest_s = runs_s[int(LONGEST_SHARE * len(runs_s))]
            grace_s = CYCLE_GRACE_S if max(self._rests_s, default=0) < CYCLE_S else GRACE_S
            self.due_s = time_s + max(LONG_RUN * usual_s, OVER_LONGEST * longest_s, usual_s + grace_s)
        elif not self.on and self.cycles:
            self.due_s = time_s + max(LONG_REST * max(self._rests_s), LEAST_REST_S)

    def note(self) -> Note:
        """Once for each run or rest."""
        kind: NoteKind = "silent" if not self.on else "never_stops" if self.cycles else "left_on"
        time_s = self.due_s
        self.due_s = math.inf
        return Note(time_s, self.id, kind, self.since_s, median(self._runs_s if self.on else self._rests_s))

    @property
    def cycles(self) -> bool:
        """Whether it runs by a thermostat, as a fridge does."""
        return sum(self._rests_s) + sum(self._runs_s) >= CYCLED_S and max(self._rests_s, default=math.inf) < CYCLE_S
