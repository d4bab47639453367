"""What each change says for each switch, whichever hypothesis is in a position to make it."""

from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.looks import Change
from edged.nilm.bank.models import Models
from edged.nilm.bank.student import peak, peak_terms

LOOSE = 0.1  # some runs differ from the usual by this share: another setting, another load beneath
LOOSE_SHARE = 0.15  # of the runs
SAG_PER_W = 1.5e-5  # each watt beneath a step makes its size less sure by this share, as the voltage gives way
MOST_SAG = 0.15
COINCIDENT_W = 100.0  # the typical size of a step that falls together with another
LARGER = 0.05  # and the share of those that are of any size up to the whole change
NEAR = 0.35  # a start is fitted if its size is within this share of the rise; drift stays inside that
SUREST_START = 6.0  # in log odds: no start is so fitting that it settles the matter
ODD_REACTIVE = 0.05  # the weight left to a reactive step that is unlike the usual
UNKNOWN_VAR_PER_W = (0.04, 0.6)  # heaters have no reactive power; motors and power supplies about as much as real

MISS, TIGHT, TIGHT_WIDTH, LOOSER, LOOSER_WIDTH, TOGETHER = range(6)
"""The rows by which a switch is weighed: how far the step is from its own, and the terms of the densities of that."""
ONSET, USUAL, RISE, TIGHT_GAIN, LOOSER_GAIN, MOST = range(6)
"""The rows by which its run begins: when, how large, and how much of the miss belongs to this run."""


def weigh(models: Models, changes: Sequence[Change]) -> Floats:
    """By change: the two tables above, each with a column a switch."""
    columns = np.array([(c.step_w, c.error_w, c.before_w, c.halfway_s, c.voltage_v) for c in changes])
    step_w, error_w, before_w, halfway_s, voltage_v = columns.T[:, :, None]
    source, target, rising = models.source, models.target, models.step_w > 0
    usual_w = models.mains_w * np.nan_to_num((voltage_v / models.rated_v) ** 2 - 1)
    expected_w = models.step_w + usual_w[:, target]
    typical_w = expected_w - usual_w[:, source]

    input_w, input_error_w, onset_s, shape = np.array([step_w, error_w, halfway_s, np.ones_like(step_w)]).repeat(
        len(target), axis=2
    )
    if len(rises := (step_w[:, 0] > 0).nonzero()[0]):
        fits = models.starts.fit([changes[rise] for rise in rises], _worth_fitting(models, step_w[rises]))
        input_w[rises], onset_s[rises] = fits.input_w[:, target], fits.onset_s[:, target]
        input_error_w[rises] = np.maximum(fits.error_w, error_w[rises] * fits.input_w / step_w[rises])[:, target]
        too_sure = np.maximum(fits.log_ratio.max(axis=1, keepdims=True) - SUREST_START, 0)
        shape[rises] = (np.exp(fits.log_ratio - too_sure) * (1 - models.starts.odd) + models.starts.odd)[:, target]
    size_w = models.mains_w[target] + input_w - models.step_w
    allowed = np.where(rising, (size_w >= models.min_w[target]) & (size_w <= models.max_w[target]), True)
    alone = (1 - models.missed) * shape * _reactive_ratio(models, changes) * (allowed & (models.step_w * step_w > 0))

    sag = np.minimum(SAG_PER_W * (before_w + np.minimum(step_w, 0)), MOST_SAG)
    between, wider = models.spread_w[target] ** 2, (LOOSE * models.step_w) ** 2
    variance = models.step_spread_w**2 + between + input_error_w**2 + (sag * models.step_w) ** 2
    weighing, entering = tables = np.empty((2, 6, *variance.shape))
    weighing[MISS] = input_w - expected_w
    weighing[TIGHT], weighing[TIGHT_WIDTH] = peak_terms(alone, variance)
    weighing[LOOSER], weighing[LOOSER_WIDTH] = peak_terms(alone * LOOSE_SHARE, variance + wider)
    weighing[TOGETHER] = models.missed * (
        peak(step_w - typical_w, COINCIDENT_W**2 + wider)
        + LARGER * (np.abs(step_w) > np.abs(typical_w)) * (step_w * typical_w > 0) / (np.abs(step_w) + COINCIDENT_W)
    )
    entering[ONSET], entering[USUAL], entering[RISE] = onset_s, usual_w[:, target], typical_w * rising
    entering[TIGHT_GAIN], entering[LOOSER_GAIN] = between / variance, (between + wider * rising) / (variance + wider)
    entering[MOST] = (3 * models.spread_w + LOOSE * models.mains_w)[target]
    entering[ONSET, :, -1:], entering[RISE, :, -1:] = halfway_s, step_w  # an unknown load's step is remembered as it is
    return tables.transpose(2, 0, 1, 3).copy()


def _worth_fitting(models: Models, step_w: Floats) -> np.typing.NDArray[np.bool_]:
    """By rise and mode: whether its start could be a rise of about this size."""
    target, starts = models.target, models.starts
    leeway_w = 4 * (models.step_spread_w + models.spread_w[target]) + NEAR * step_w
    near = (step_w < (models.step_w + leeway_w) * starts.peak[target]) & (models.step_w > 0)
    rows, switches = (near & (step_w > (models.step_w - leeway_w) * starts.dip[target])).nonzero()
    worth = np.zeros((len(step_w), len(models.names)), bool)
    worth[rows, target[switches]] = True
    return worth


def _reactive_ratio(models: Models, changes: Sequence[Change]) -> Floats | float:
    """How much likelier the reactive step is from each switch than from an unknown load."""
    kinds = np.array([[change.reactive or "unmeasured"] for change in changes])
    comparable = (kinds == models.reactive) & np.isfinite(models.step_var)
    if not comparable.any():
        return 1.0
    columns = np.array([(c.step_w, c.step_var, c.error_var, c.beneath_var) for c in changes])
    step_w, step_var, error_var, beneath_var = columns.T[:, :, None]
    # A larger run of the same appliance has the same power factor.
    scale = np.clip(step_w / np.where(models.step_w, models.step_w, 1), 0.5, 2)
    # Non-active powers add as vectors, so a step shows less when there is some beneath it.
    hidden_var = np.minimum(np.abs(models.step_var), beneath_var) * (kinds == "non_active") / 2
    # Nor is it known what a start draws while it is far from its steady size.
    hidden_var = hidden_var + np.abs(step_w - scale * models.step_w) / 2
    known = peak(step_var - scale * models.step_var, (scale * models.spread_var) ** 2 + error_var**2 + hidden_var**2)
    unknown = peak(step_var, (step_w * UNKNOWN_VAR_PER_W) ** 2 + error_var**2 + 4).mean(axis=1, keepdims=True)
    return np.where(comparable, ODD_REACTIVE + known / unknown, 1.0)
