"""How a mode starts: the linear system of equation 2 in Dong et al., driven by a step."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from edged.base.arrays import Floats
from edged.base.documents import Section

MAX_ORDER = 8
MAX_STEPS = 2**15  # 45 minutes at 12 Hz; a start that is still moving then is held there
SETTLED = 0.002  # a response this near its end has arrived


class Dynamics(Section):
    """x[k+1] = A x[k] + b u, y[k] = c x[k] + d u, with one step every `step_s` seconds and a gain of 1."""

    step_s: PositiveFloat
    a: tuple[tuple[float, ...], ...] = Field(max_length=MAX_ORDER)
    b: tuple[float, ...]
    c: tuple[float, ...]
    d: float
    scatter: float = Field(0.4, ge=0, le=100)  # how far real starts stray from the model, relative to the transient
    odd: float = Field(0.2, ge=0, le=1)  # the share of starts that are unlike it altogether

    @model_validator(mode="after")
    def _is_a_stable_system(self) -> Self:
        if {len(self.b), len(self.c), *map(len, self.a)} != {len(self.a)}:
            raise ValueError("a must be square, with b and c as long as its side")
        if self.a and np.abs(np.linalg.eigvals(self.a)).max() >= 1:
            raise ValueError("a is unstable: its eigenvalues must be smaller than 1")
        if abs((gain := float(np.dot(self.c, self._final_state())) + self.d) - 1) > 0.02:
            raise ValueError(f"its gain is {gain:.3g}, and must be 1: the mode's power_w gives the size")
        return self

    def _final_state(self) -> Floats:
        return np.linalg.solve(np.eye(len(self.a)) - np.reshape(self.a, (len(self.a),) * 2), np.array(self.b))

    def response(self) -> Floats:
        """The output for a unit step, until it has settled; it is 1 from then on."""
        if not self.a:
            return np.ones(1)
        leap = np.array(self.a)
        # y[k] = gain - c A^k x_final. Doubling the run of states keeps the loop short.
        states = self._final_state()[:, None]
        while states.shape[1] < MAX_STEPS and np.abs(leap).max() > 1e-9:
            states, leap = np.hstack([states, leap @ states]), leap @ leap
        to_come = np.array(self.c) @ states
        moving = np.flatnonzero(np.abs(to_come) > SETTLED)
        response: Floats = 1 - to_come[: moving[-1] + 1 if len(moving) else 1]
        return response
