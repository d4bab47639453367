"""Notes on habits, as the daemon keeps and sends them."""

import pytest

from rigs.daemons import Rig, write_settings
from rigs.programs import wait_for

HOUR_S = 3600
WITH_A_PLUG = {"plugs": {"kettle": "emontx.2"}}


def draw(rig, power_w, minutes):
    rig.feed([100 + power_w] * 2 * minutes, per_step=10, p2_w=float(power_w))


def form_a_habit(rig):
    draw(rig, 0, 15)
    for _ in range(6):
        draw(rig, 2000, 5)
        draw(rig, 0, 240)


@pytest.mark.parametrize("channels", [{}, WITH_A_PLUG])
def test_a_run_that_was_noted_is_not_noted_again_after_a_restart(tmp_path, channels):
    with Rig(write_settings(tmp_path, channels=channels), period_s=30.0) as rig:
        form_a_habit(rig)
        start_s = rig.now_s
        draw(rig, 2000, 80)
        rig.stop()
        rig.start()
        draw(rig, 2000, 150)
        rig.stop()
        with rig.history() as history:
            notes = history.notes()
    assert [(note.kind, note.since_s) for note in notes] == [("left_on", pytest.approx(start_s, abs=30))]


def test_a_usual_run_with_a_restart_in_it_is_not_said_to_be_left_on(tmp_path):
    with Rig(write_settings(tmp_path, channels=WITH_A_PLUG), period_s=30.0) as rig:
        form_a_habit(rig)
        draw(rig, 2000, 3)
        rig.stop()
        rig.start()
        draw(rig, 2000, 2)
        draw(rig, 0, 150)
        rig.stop()
        with rig.history() as history:
            assert history.notes() == []


def test_a_note_and_a_finished_use_that_wait_for_a_stale_clock_get_their_true_times(tmp_path, mosquitto):
    heard = mosquitto.listen()
    with Rig(write_settings(tmp_path, broker=mosquitto), period_s=30.0) as rig:
        form_a_habit(rig)
        rig.stop()
        rig.now_s += 10 * HOUR_S
        rig.clock_error_s = -11 * HOUR_S
        rig.start()
        draw(rig, 0, 15)
        start_s = rig.now_s
        draw(rig, 2000, 80)
        draw(rig, 0, 15)
        rig.clock_error_s = 0
        draw(rig, 0, 15)
        rig.deliver()
        (note,) = wait_for(lambda: [event for event in heard.json("edged/flat7/event") if "note" in event])
        *_, finished = wait_for(lambda: heard.json("edged/flat7/finished")[6:])
    assert (note["since"] - start_s, note["time"] - start_s) == pytest.approx((0, 65 * 60), abs=30)
    assert finished["start"] - start_s == pytest.approx(0, abs=30)
    assert finished["start"] < finished["end"] <= start_s + 80 * 60
