"""Blind identification, second half: the linear system behind a mode's starts.

A start has an inrush of a tenth of a second and a warm-up of ten minutes, and one ARX fit sees only one of them. So
ARX models are fitted at several strides, and the few of their poles that best reproduce the response are kept.
"""

from itertools import combinations

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.devices.dynamics import Dynamics

MOST_POLES = 3
POINTS = 60  # the response is compared at this many ages, spaced evenly in log time
WORTH_A_POLE = 0.75  # each pole must cut the error to this share
GOOD_ENOUGH = 0.005  # or less of the final power: real starts differ from each other by more
UNFINISHED = 0.1  # the most of a decay that may be left when the response ends
ENDS_NEAR = 0.2  # a model must come to rest within this share of where the response did
DISTINCT = 1.8  # time constants nearer than this ratio would only cancel each other


def fit_start(response: Floats, step_s: float) -> tuple[Dynamics | None, float]:
    """The system of unit gain whose step response is most like this one, and the gain. None is a plain step."""
    edges = np.unique(np.geomspace(1, len(response) + 1, POINTS).astype(int)) - 1
    widths = np.diff(edges)

    def pooled(values: Floats) -> Floats:
        means: Floats = np.add.reduceat(values[: edges[-1]], edges[:-1]) / widths
        return means

    weights = widths**0.25  # late points stand for more time, and so for more energy
    target, steps = pooled(response) * weights, np.arange(len(response), dtype=float)
    terms = {pole: pooled(pole**steps) * weights for pole in _arx_poles(response)}
    late = np.median(response[len(response) * 3 // 4 :])
    best: tuple[float, tuple[float, ...], Floats] = (np.inf, (), np.ones(1))
    for order in range(min(MOST_POLES, len(widths) // 3) + 1):
        for poles in combinations(terms, order):
            if any(np.log(slow) * DISTINCT < np.log(fast + 1e-9) for fast, slow in combinations(poles, 2)):
                continue
            basis = np.array([weights, *(terms[pole] for pole in poles)]).T
            sizes = np.linalg.lstsq(basis, target)[0]
            error = float(np.linalg.norm(basis @ sizes - target) / np.linalg.norm(weights))
            error = max(error, GOOD_ENOUGH * abs(sizes[0])) / WORTH_A_POLE**order
            if error < best[0] and (not poles or abs(sizes[0] - late) < ENDS_NEAR * late):
                best = error, poles, sizes
    _, poles, sizes = best
    return (_realised(np.array(poles), sizes[1:] / sizes[0], step_s) if poles else None), float(sizes[0])


def _arx_poles(response: Floats) -> list[float]:
    """y[k] = a1 y[k-1] + a2 y[k-2] + b u[k], by least squares, on the response at longer and longer strides."""
    poles = {0.0}
    for stride in (2**power for power in range(12) if len(response) >= 5 * 2**power):
        coarse = response[: len(response) // stride * stride].reshape(-1, stride).mean(axis=1)[:16]
        for order, skipped in ((1, 0), (1, 1), (2, 0)):
            y = coarse[skipped:]
            past = [y[order - lag : len(y) - lag] for lag in range(1, order + 1)]
            a = np.linalg.lstsq(np.array([*past, np.ones(len(y) - order)]).T, y[order:])[0][:order]
            poles |= {
                float(root.real) ** (1 / stride) for root in np.roots([1, *-a]) if not root.imag and 0 < root.real < 1.1
            }
    # None may be too slow for the recording to have shown its end, and one for each third of an octave is plenty.
    shown = sorted(min(pole, UNFINISHED ** (1 / len(response))) for pole in poles)
    spaced = {round(3 * np.log2(-np.log(pole + 1e-9))): pole for pole in shown}
    return sorted(float(f"{pole:.6f}") for pole in spaced.values())


def _realised(poles: Floats, sizes: Floats, step_s: float) -> Dynamics:
    """In modal form, where each state is one decay: y[k] = 1 + sum(size * pole^k)."""
    sizes = sizes.round(4)
    return Dynamics(
        step_s=round(step_s, 4),
        a=np.diag(poles).tolist(),
        b=(1 - poles).round(8).tolist(),
        c=(-sizes).tolist(),
        d=round(1 + float(sizes.sum()), 8),
    )
