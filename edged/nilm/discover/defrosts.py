"""A frost-free fridge's heater. It takes over from the compressor, so its rise is short of its fall by that much."""

from dataclasses import replace

import numpy as np

from edged.nilm.bank.observations import Observation
from edged.nilm.discover.loads import Entry, Load, fit_load, stays_of
from edged.nilm.discover.survey import Survey

SIZES_W = (280.0, 800.0)
LENGTHS_S = (360.0, 2700.0)
SAME_SIZE, SAME_LENGTH = 0.1, 0.35  # in logs
FEWEST = 3
A_DAY = (0.45, 4.0)
DEFROST = 2  # its mode


def with_defrosts(survey: Survey, fridge: Load, claimed: set[Observation]) -> Load:
    """The same load, if its runs do not end in such pulses again and again."""
    pairs = _candidates(survey, fridge, [edge for edge in survey.edges if edge not in claimed])
    figures = np.reshape([np.log((-fall.step_w, fall.time_s - rise.time_s)) for rise, fall in pairs], (-1, 2))
    alike = (np.abs(figures[:, None] - figures) < (SAME_SIZE, SAME_LENGTH)).all(axis=2)
    count = alike.sum(axis=1).max(initial=0)
    if count < max(FEWEST, 0.4 * len(pairs)) or not A_DAY[0] < count / survey.days < A_DAY[1]:
        return fridge
    defrosts = [pair for pair, is_own in zip(pairs, alike[alike.sum(axis=1).argmax()], strict=True) if is_own]
    entries = [Entry(stay.start_s, stay.mode, stay.level_w, stay.edge) for stay in fridge.stays]
    for rise, fall in defrosts:
        # The bank, which knew of no heater, ended the run somewhere near.
        entries = [
            e for e in entries if not rise.time_s - 600 * (not e.mode) < e.time_s <= fall.time_s + survey.period_s
        ]
        entries += [Entry(rise.time_s, DEFROST, -fall.step_w, rise), Entry(fall.time_s, 0, 0.0, fall)]
    fitted = fit_load(survey, stays_of(survey, entries))
    if not fitted:
        return fridge
    return replace(fitted, marked=fridge.marked).suggested(fridge.device.suggestion, fridge.device.probability or 0)


def _candidates(survey: Survey, fridge: Load, edges: list[Observation]) -> list[tuple[Observation, Observation]]:
    """Rises late in a run or just after it, each with the next large edge, where that is a fall of the right size."""
    runs = [stay for stay in fridge.stays if stay.mode]
    starts_s = np.array([run.start_s for run in runs])
    compressor_w = fridge.largest_w
    large = [edge for edge in edges if abs(edge.step_w) > 100]
    pairs = []
    for index, rise in enumerate(large):
        place = int(starts_s.searchsorted(rise.time_s)) - 1
        if rise.step_w < 0 or place < 0 or rise.time_s > runs[place].end_s + 900:
            continue
        for fall in large[index + 1 : index + 4]:
            is_sized = (
                SIZES_W[0] < -fall.step_w < SIZES_W[1] and LENGTHS_S[0] < fall.time_s - rise.time_s < LENGTHS_S[1]
            )
            if is_sized and abs(-fall.step_w - rise.step_w - compressor_w) < 0.4 * compressor_w:
                pairs.append((rise, fall))
                break
    return pairs
