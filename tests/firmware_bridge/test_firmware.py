"""The C firmware, in simavr."""

import subprocess
from statistics import fmean

import pytest

from edged.meter.settings import Calibration
from firmware_bridge.commands import calibration_command, identify
from firmware_bridge.messages import Reading
from rigs.avr import Load, SimulatedBoard, stretch
from rigs.daemons import Running, write_settings
from rigs.nodes import Wire
from rigs.programs import wait_for

AMERICAN = Calibration(voltage=130, current=(60.6, 90.9, 90.9, 16.67), lead_deg=(-1.5, 3, 3, 6))


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    return SimulatedBoard(tmp_path_factory.mktemp("firmware"))


def frames(messages):
    assert all(isinstance(message, Reading) for message in messages[1:])
    return [message.values for message in messages[1:]]


def mean(readings, key):
    return fmean(values[key] for values in readings)


@pytest.mark.parametrize("hertz", [50, 60])
@pytest.mark.parametrize("power_factor", [1, 0.8, 0.5, -0.5, -1])
@pytest.mark.parametrize("lagging", [True, False])
def test_power_is_within_one_percent_on_every_clamp(board, hertz, power_factor, lagging):
    sizes_va = [3000, 1200, 12_000, 400]
    loads = [Load.of(volt_amps, power_factor, lagging) for volt_amps in sizes_va]
    readings = frames(board.messages([stretch(1.5, loads, hertz=hertz)]))
    assert mean(readings, "v1_v") == pytest.approx(240, rel=0.003)
    for clamp, (load, volt_amps) in enumerate(zip(loads, sizes_va, strict=True), 1):
        assert mean(readings, f"p{clamp}_w") == pytest.approx(load.watts, rel=0.01)
        assert mean(readings, f"q{clamp}_var") == pytest.approx(load.reactive_var, abs=0.01 * volt_amps)
        assert mean(readings, f"i{clamp}_a") == pytest.approx(volt_amps / 240, rel=0.01)


@pytest.mark.parametrize(("hertz", "rate_hz"), [(50, 12.5), (60, 12), (49.5, 12.375), (60.5, 12.1)])
def test_the_rate_follows_the_mains_and_no_frame_is_lost(board, hertz, rate_hz):
    readings = frames(board.messages([stretch(8, [Load(9000), Load(-9000)], hertz=hertz)]))
    assert len(readings) == pytest.approx(8 * rate_hz - 1.5, abs=1)  # the first frame is dropped, the last cut off
    assert [values["seq"] for values in readings] == list(range(1, len(readings) + 1))
    assert mean(readings, "f_hz") == pytest.approx(hertz, abs=0.02)
    counted_wh = 9000 * len(readings) / rate_hz / 3600
    assert (readings[-1]["e1_wh"], readings[-1]["e2_wh"]) == pytest.approx((counted_wh, -counted_wh), abs=1.1)


def test_harmonics_add_to_the_current_but_not_to_the_power(board):
    readings = frames(board.messages([stretch(1, [Load(2400, third=0.75)])]))
    assert (mean(readings, "p1_w"), mean(readings, "i1_a")) == pytest.approx((2400, 12.5), rel=0.01)
    assert {values[key] for values in readings for key in ("p2_w", "i2_a")} == {0}  # an empty socket


def test_without_its_adapter_it_says_so_and_gives_apparent_power(board):
    readings = frames(board.messages([stretch(1, [Load(2400)], adapter=adapter) for adapter in (True, False, True)]))
    without = [values for values in readings if not values["ac"]]
    assert readings[0]["ac"] == readings[-1]["ac"] == 1
    assert len(without) >= 9
    assert not any("p1_w" in values for values in without)
    assert mean(without, "s1_va") == pytest.approx(2400, rel=0.01)


def test_it_takes_a_calibration_only_if_the_line_is_whole(board):
    command, taken = calibration_command(AMERICAN.voltage, AMERICAN.current, AMERICAN.lead_deg)
    home = [stretch(1, [Load.of(2000, 0.5)], hertz=60, volts=120, board=AMERICAN)]
    readings = frames(board.messages(home, command))
    assert {values["cal"] for values in readings} == {taken}
    assert mean(readings, "p1_w") == pytest.approx(1000, rel=0.01)
    assert {values["cal"] for values in frames(board.messages(home, command.replace(b"13", b"3")))} == {0}


def test_it_names_itself_at_start_and_when_asked(board):
    at_start, asked, *_ = board.messages([stretch(0.3, [])], b"v\n")
    assert at_start == asked
    assert identify([asked.text]).name == "edged"


def test_a_waveform_goes_through_firmware_and_daemon_to_a_named_appliance(board, tmp_path, mosquitto):
    calibration = AMERICAN.model_dump(mode="json")
    node = {"emontx": {"serial": str(tmp_path / "port"), "calibration": calibration}}
    settings, listener = write_settings(tmp_path, broker=mosquitto, nodes=node), mosquitto.listen("edged/flat7/power")
    home = [stretch(s, [Load(w, 60)], hertz=60, volts=120, board=AMERICAN) for s, w in ((3.5, 150), (600, 2150))]

    with Wire(tmp_path / "port") as cable, Running(settings) as daemon:
        daemon.wait_for_node()
        with subprocess.Popen(board.command(home, speed=1), stdin=cable.far_end, stdout=cable.far_end) as simulator:
            try:
                on = wait_for(lambda: [p for p in listener.json("edged/flat7/power") if p.get("kettle")], "the kettle")
            finally:
                simulator.kill()

    assert on[0]["kettle"] == pytest.approx(2000, rel=0.05)
    assert on[0]["house"] == pytest.approx(2150, rel=0.02)
    assert on[0]["toaster"] == 0
