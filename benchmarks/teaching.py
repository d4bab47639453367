"""Lessons in simulated homes whose other appliances carry on as usual, at random times between 08:00 and 22:00."""

from dataclasses import replace

import numpy as np

from edged.meter.frames import Frames
from edged.nilm.learn.rounds import Rounds
from edged.simulation import Home

LESSONS, REACTION_S, LONGEST_S = 30, 3.0, 1800


def lesson(seed, power_w, rate_hz):
    """The step that was learnt, or NaN, and the seconds that it took."""
    start_s = 20_000 * 86_400 + np.random.default_rng(seed).uniform(8, 22) * 3600
    frames, rounds = Frames.join(list(Home(seed).frames(start_s, start_s + LONGEST_S, rate_hz))), Rounds()
    frames, on, asked_s, step = replace(frames, plugs_w={}), False, start_s, max(round(rate_hz), 1)
    for first in range(0, len(frames), step):
        block = frames[first : first + step]
        if on == (rounds.prompt in ("on", "hold")):
            asked_s = block.time_s[-1]
        elif block.time_s[-1] >= asked_s + REACTION_S:
            on = not on
        rounds.feed(replace(block, house_w=block.house_w + on * power_w))
        if rounds.prompt in ("enough", "failed"):
            break
    step_w = np.median([one.step_w for one in rounds.kept]) if rounds.prompt == "enough" else np.nan
    return step_w, block.time_s[-1] - start_s


def main() -> None:
    for rate_hz in (12.5, 0.1):
        for power_w in (60, 2000):
            steps_w, lengths_s = np.array([lesson(seed, power_w, rate_hz) for seed in range(LESSONS)]).T
            right, failed = (abs(steps_w - power_w) < 10 + 0.03 * power_w).sum(), np.isnan(steps_w).sum()
            counts = f"{right} right, {failed} given up, {LESSONS - right - failed} wrong"
            print(f"{rate_hz:4} Hz {power_w:5} W: {counts}; median {np.median(lengths_s):.0f} s")


if __name__ == "__main__":
    main()
