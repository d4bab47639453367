import numpy as np
import pytest

from edged.ledger.habits.notes import NoteTaker
from edged.ledger.habits.watch import Watch
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import ALWAYS_ON, Estimates, Event
from edged.nilm.devices.device import Device, Mode, Switch
from edged.nilm.devices.library import Library
from edged.pipeline import Pipeline

PERIOD_S, HOUR = 30.0, 120
CYCLE = [90] * 32 + [0] * 60
FRIDGE = Device(
    id="fridge",
    modes={
        "off": Mode(power_w=0, share=0.65, next={"on": Switch(seen=200, after_s=(1700, 1800, 1900))}),
        "on": Mode(power_w=90, share=0.35, next={"off": Switch(seen=200, after_s=(900, 960, 1020))}),
    },
)
LIBRARY = Library().with_devices([FRIDGE])
DAYS = CYCLE * 34


def records_of(fridge_w, block=1000, gap_at=None):
    time_s = 1.77e9 + PERIOD_S * np.arange(len(fridge_w))
    after_gap = np.arange(len(time_s)) == gap_at
    frames = Frames.of(time_s + 86_400 * after_gap.cumsum(), 80.0 + np.array(fridge_w), PERIOD_S, after_gap=after_gap)
    pipeline = Pipeline(LIBRARY, live=False)
    return [*(pipeline.feed(frames[first : first + block]) for first in range(0, len(frames), block)), pipeline.flush()]


def notes_of(records, taker=None):
    taker = taker or NoteTaker()
    return [note for one in records for note in taker.feed(one.split, LIBRARY).notes]


def test_a_fridge_that_keeps_its_habits_gets_no_note_even_across_a_gap():
    assert notes_of(records_of(DAYS + CYCLE * 5, gap_at=len(DAYS) + 10)) == []


@pytest.mark.parametrize(("then_w", "kind"), [(90, "never_stops"), (0, "silent")])
def test_a_fridge_that_no_longer_stops_or_starts_is_noted_once_wherever_the_blocks_are_cut(then_w, kind):
    notes, in_small_blocks = (notes_of(records_of(DAYS + [then_w] * 8 * HOUR, block)) for block in (10_000, 97))
    assert [note.kind for note in notes] == [kind]
    assert 3 * 3600 < notes[0].time_s - notes[0].since_s <= 4 * 3600
    assert in_small_blocks == notes


def test_habits_outlast_a_restart_and_a_note_is_not_repeated():
    records = records_of(DAYS + [0] * 8 * HOUR, block=HOUR)

    def restarted_at(cut):
        past = [event for one in records[:cut] for event in one.events]
        until_s = max(one.settled.time_s[-1] for one in records[:cut] if len(one.settled))
        return notes_of(records[cut:], NoteTaker(past, notes_of(records[:cut]), until_s))

    assert restarted_at(-8) == notes_of(records) != []
    assert restarted_at(-3) == []


def test_a_stop_counts_though_a_larger_load_starts_moments_later():
    house_w = np.array(DAYS + CYCLE[:32] + [0] * 5 * HOUR)
    stop = len(DAYS) + 32
    house_w[stop - 10 :] += 1000  # so that the level cannot show the stop either
    house_w[stop + 3 :] += 2000
    notes = notes_of(records_of(house_w))
    assert [note.kind for note in notes] == ["silent"]
    assert notes[0].since_s == pytest.approx(1.77e9 + PERIOD_S * stop, abs=2 * PERIOD_S)


def test_an_oven_that_ends_in_a_pause_too_small_to_show_is_not_left_on():
    def use(start_s):
        modes = (0, "on", 2400), (600, "pause", 2), (900, "off", 0)
        return [Event(start_s + after_s, "oven", mode, power_w, 1.0) for after_s, mode, power_w in modes]

    time_s = np.arange(0, 5 * 3600, PERIOD_S)
    oven_w = 2400.0 * ((time_s >= 600) & (time_s < 1200))
    floor_w = 80.0 + 40 * (time_s >= 900)  # a lamp comes on meanwhile, and stays on
    parts_w = np.array([oven_w, floor_w])
    estimates = Estimates(time_s, np.full(len(time_s), PERIOD_S), oven_w + floor_w, ("oven", ALWAYS_ON), parts_w)
    watch = Watch([event for day in range(-6, 0) for event in use(86_400.0 * day)], -PERIOD_S)
    assert watch.feed(estimates, use(600.0)).notes == []
