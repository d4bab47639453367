"""Entities as nodes and prices, and the recorder as history."""

import time

import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.app.config import read_config
from edged.base.errors import InputError
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from edged.io.sources.home_assistant.states import EntityState
from edged.io.sources.inputs import Inputs
from edged.meter.frames import Frames
from edged.meter.meter import Meter
from edged.meter.settings import Channels, Node
from rigs.daemons import Rig, write_settings
from rigs.programs import wait_for

NODES = {name: Node(entity=f"sensor.{name}") for name in ("grid", "roof", "dryer", "outside")}
CHANNELS = Channels(grid="grid", solar="roof", plugs={"dryer": "dryer"}, outdoor="outside")


class Listening:
    def __init__(self, server, **settings):
        self.now_s, self.heard = 0.0, []
        settings = HomeAssistantSettings(**server.settings | settings)
        self.inputs = Inputs(NODES, None, self.heard.extend, lambda: self.now_s, CHANNELS, settings)

    def of(self, node):
        return [(arrival.at_s, arrival.values.get("value")) for arrival in list(self.heard) if arrival.node == node]

    def problem(self, node):
        return self.inputs.health()[node].problem or ""


@pytest.fixture
def home(home_assistant):
    for name, state in {"grid": (0.5, "kW"), "roof": (200, "W"), "dryer": (0, "W"), "outside": (50, "°F")}.items():
        home_assistant.set(f"sensor.{name}", *state)
    listening = Listening(home_assistant)
    with listening.inputs:
        wait_for(lambda: len(listening.heard) == 4)
        yield listening


def test_entities_in_any_unit_make_the_house_and_a_steady_grid_still_gives_frames(home, home_assistant):
    for count, home.now_s in enumerate((6.0, 12.0, 18.0), 2):
        wait_for(lambda count=count: len(home.of("grid")) == len(home.of("roof")) == count)
    home.now_s = 20.0
    home_assistant.set("sensor.grid", 2.5)
    wait_for(lambda: (20, 2500) in home.of("grid"))
    home.now_s = 26.0
    wait_for(lambda: (26, 2500) in home.of("grid"))
    meter = Meter(NODES, CHANNELS)
    frames = Frames.join([block.frames for block in (*meter.feed(home.heard), *meter.flush())])
    assert frames.house_w @ frames.span_s == pytest.approx(700 * 20 + 2700 * 6)
    assert frames.outdoor_c[-1] == pytest.approx(10)
    assert home.of("dryer") == [(0, 0)]


def test_no_value_is_repeated_for_an_entity_that_is_unavailable_or_stuck(home, home_assistant):
    home_assistant.set("sensor.grid", "unavailable")
    home_assistant.set("sensor.dryer", "unavailable")
    wait_for(lambda: len(home.of("dryer")) == 2)
    home.now_s = 2000.0
    wait_for(lambda: "stuck" in home.problem("roof"))
    assert home.of("grid") == [(0, 500), (0, None)]
    assert home.of("roof") == [(0, 200), (2000, None)]
    assert (home.problem("grid"), home.problem("dryer")) == ("sensor.grid is unavailable in Home Assistant", "")


def test_a_lost_connection_is_a_gap_and_is_made_again(home, home_assistant):
    home_assistant.hang_up()
    wait_for(lambda: home.of("grid") == [(0, 500), (0, None), (0, 500)])


def test_a_wrong_token_unit_or_entity_is_named(home_assistant):
    home_assistant.set("sensor.grid", 1234, "kWh")
    home_assistant.set("sensor.dryer", 21, "°C")
    wrong, right = Listening(home_assistant, password="guess"), Listening(home_assistant)
    with wrong.inputs, right.inputs:
        wait_for(lambda: "refuses the token" in wrong.problem("grid") and right.problem("outside"))
        assert "is in kWh: choose an entity that is a power" in right.problem("grid")
        assert "is in °C" in right.problem("dryer")
        assert right.problem("roof") == "Home Assistant has no entity sensor.roof"
    assert not right.heard


def entity_settings(folder, server, **sections):
    nodes = {name: {"entity": f"sensor.{name}"} for name in ("grid", "roof")} | {"emontx": {"serial": "none"}}
    return write_settings(folder, home_assistant=server.settings, nodes=nodes, **sections)


def test_an_entity_needs_its_section(tmp_path):
    with pytest.raises(InputError, match="needs a `home_assistant` section"):
        read_config(write_settings(tmp_path, nodes={"p1": {"entity": "sensor.p1"}}))


@pytest.mark.parametrize(
    ("text", "unit", "price"),
    [
        ("0.25", "EUR/kWh", 0.25),
        ("25", "p/kWh", 0.25),
        ("-40", "€/MWh", -0.04),
        ("90", "g/kWh", None),
        ("nan", "$/kWh", None),
    ],
)
def test_prices_are_in_whole_units_a_kwh(text, unit, price):
    assert EntityState("sensor.price", text, unit).price_per_kwh == pytest.approx(price)


def test_an_entity_prices_each_quarter_hour(tmp_path, home_assistant):
    home_assistant.set("sensor.price", 10, "ct/kWh")
    billing = {"tariffs": [{"price_per_kwh": 1, "prices_entity": "sensor.price"}]}
    with Rig(entity_settings(tmp_path, home_assistant, billing=billing)) as rig:
        for cents in (10, 30):
            home_assistant.set("sensor.price", cents, "ct/kWh")
            follower = rig.daemon.prices._followed._follower
            wait_for(lambda cents=cents, f=follower: f.states and f.states["sensor.price"].number == cents)
            rig.feed([4000] * 90, per_step=10)
        rig.stop()
    costs = [period.cost.bill / period.kwh["import"] for period in rig.periods("quarter_hour")]
    assert costs == pytest.approx([0.1, 0.3])


def imported_kwh(settings, *options):
    result = CliRunner().invoke(main, ["import", "--config", str(settings), "--home-assistant", *options])
    assert result.exit_code == 0, result.output
    with read_config(settings).household.read_ledger() as ledger:
        months = list(ledger.periods("month"))
    return {name: sum(month.kwh[name] for month in months) for name in ("house", "import", "export", "solar")}


def test_the_recorder_s_changes_and_its_older_statistics_are_imported_once(tmp_path, home_assistant):
    end_s = time.time() // 3600 * 3600 - 3600
    start_s = end_s - 2 * 3600
    home_assistant.set("sensor.grid", "unavailable", "kW")
    home_assistant.set("sensor.roof", "unavailable", "W")
    changes = [(start_s + 60 * minute, -1 - 2 * (minute % 2)) for minute in range(120)]
    home_assistant.history = {
        "sensor.grid": [*changes, (end_s, "unavailable")],
        "sensor.roof": [*((at_s, 500) for at_s, _ in changes), (end_s, "unavailable")],
    }
    hours_ms = [1000 * (end_s - 3600 * hour) for hour in range(50, 0, -1)]
    for name, mean_w in {"grid": -300, "roof": 100}.items():
        home_assistant.statistics[f"sensor.{name}"] = [{"start": ms, "mean": mean_w} for ms in hours_ms]
    settings = entity_settings(tmp_path, home_assistant, channels={"grid": ["-grid"], "solar": ["roof"]})
    expected = {"house": 2 * 2.5 + 48 * 0.4, "import": 2 * 2 + 48 * 0.3, "export": 0, "solar": 2 * 0.5 + 48 * 0.1}
    assert imported_kwh(settings) == pytest.approx(expected, abs=0.01)
    assert imported_kwh(settings) == pytest.approx(expected, abs=0.01)


def test_no_energy_is_made_up_for_the_time_that_home_assistant_was_stopped(tmp_path, home_assistant):
    start_s = time.time() - 4 * 86_400
    home_assistant.set("sensor.grid", 1000)
    an_hour = [(start_s + 10 * step, 1000 + step % 2) for step in range(360)]
    home_assistant.history["sensor.grid"] = an_hour + [(at_s + 2 * 86_400, watts) for at_s, watts in an_hour]
    settings = entity_settings(tmp_path, home_assistant, channels={"grid": ["grid"]})
    assert imported_kwh(settings)["house"] == pytest.approx(2, abs=0.01)


def test_check_shows_an_entity_s_watts_and_names_one_that_is_missing(tmp_path, home_assistant):
    home_assistant.set("sensor.grid", 0.42, "kW")
    settings = entity_settings(tmp_path, home_assistant, channels={"grid": ["grid"]})
    output = CliRunner().invoke(main, ["check", "--config", str(settings), "--seconds", "1"]).output
    assert "grid.1 grid 420 W" in " ".join(output.split())
    assert "has no entity sensor.roof" in output


def test_the_energy_dashboard_s_counters_can_be_named(tmp_path, home_assistant):
    hours_ms = [1000 * (time.time() // 3600 - hour) * 3600 for hour in range(30, 6, -1)]
    for name, kwh in {"bought": 0.5, "sold": 0.25}.items():
        home_assistant.set(f"sensor.{name}", 1000, "kWh")
        home_assistant.statistics[f"sensor.{name}"] = [{"start": ms, "change": kwh} for ms in hours_ms]
    totals = imported_kwh(
        entity_settings(tmp_path, home_assistant), "--import", "sensor.bought", "--export", "sensor.sold"
    )
    assert (totals["import"], totals["export"]) == pytest.approx((12, 6))
