import numpy as np
import pytest

from edged.meter.frames import Frames
from edged.nilm.learn.rounds import Rounds


def lesson(load_w, others_w=lambda *_: 0, period_s=0.25, slow_s=2.0):
    """An owner who does as asked after `slow_s`. Loads are functions of their age, others of the round and the age."""
    rounds, remarks, random = Rounds(), [], np.random.default_rng(0)
    on, count, asked_s, switched_s = False, 0, 0.0, 0.0
    for time_s in 1e9 + period_s * np.arange(1, 700 / period_s):
        if on == (rounds.prompt in ("on", "hold")):
            asked_s = time_s
        elif time_s - asked_s >= slow_s:
            on, count, switched_s = not on, count + (not on), time_s
        age_s = time_s - switched_s
        house_w = 200 + on * load_w(age_s) + others_w(count, on, age_s) + random.normal(0, 2)
        rounds.feed(Frames.of([time_s], house_w, period_s))
        remarks += [rounds.remark] if rounds.remark not in ("", *remarks) else []
        if rounds.prompt in ("enough", "failed"):
            break
    return rounds, count, " ".join(remarks)


@pytest.mark.parametrize("period_s", [0.08, 1.0, 10.0])
@pytest.mark.parametrize(
    ("load_w", "step_w"),
    [
        (lambda _: 2000, 2000),
        (lambda age_s: 90 + 700 * np.exp(-age_s / 0.4), 90),
        (lambda age_s: 60 if age_s < 2.5 else 1300, 1300),
    ],
    ids=["heater", "compressor", "microwave"],
)
def test_three_rounds_are_enough_at_any_rate(load_w, step_w, period_s):
    rounds, count, remarks = lesson(load_w, period_s=period_s)
    assert (rounds.prompt, count, remarks) == ("enough", 3, "")
    assert [one.step_w for one in rounds.kept] == pytest.approx([step_w] * 3, abs=8)


def test_a_round_during_which_something_else_switches_is_done_again():
    rounds, count, remarks = lesson(
        lambda _: 2000, lambda count, on, age_s: 90 * ((count, not on, age_s) > (2, False, 4))
    )
    assert (rounds.prompt, count) == ("enough", 4)
    assert "Something else switched meanwhile (+9" in remarks or "(+8" in remarks


def test_a_load_that_switches_in_the_very_same_instants_is_outvoted():
    rounds, count, remarks = lesson(lambda _: 2000, lambda count, on, _: 500 * (on and count == 1))
    assert [one.step_w for one in rounds.kept] == pytest.approx([2000] * 3, abs=8)
    assert count == 4
    assert "at the same time" in remarks


def test_a_lesson_in_which_nothing_switches_ends_and_says_so():
    rounds, _, remarks = lesson(lambda _: 0, period_s=2.0)
    assert rounds.prompt == "failed"
    assert "behind the clamp" in remarks


def test_a_small_load_is_not_learnt_from_a_restless_house():
    rounds, _, remarks = lesson(lambda _: 40, lambda count, on, age_s: 10 * np.sin(2 * age_s + count), period_s=0.5)
    assert (rounds.prompt, rounds.kept) == ("failed", [])
    assert "so small a load" in remarks
