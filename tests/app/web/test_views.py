import pytest

from edged.app.daemon.page import Page
from edged.nilm.devices.library import Library
from rigs.daemons import at
from rigs.histories import exported
from rigs.pages import site
from rigs.programs import wait_for

BILLING = {"currency": "GBP", "tariffs": [{"price_per_kwh": 0.3, "standing_per_day": 0.48}]}
TODAY = "usage/day/2026-03-02"


@pytest.fixture
def home(tmp_path):
    with site(tmp_path, billing=BILLING) as home:
        home.run(2000, 180)
        home.run(800, 90)
        yield home


def test_now_shows_what_is_on_over_a_chart_that_adds_up(home):
    home.rig.feed([2100] * 6)
    now = home.get("now")
    assert (now["power"]["house"], now["power"]["kettle"]) == (2100, pytest.approx(2000, abs=20))
    last = len(now["chart"]["known"]) - 1 - now["chart"]["known"][::-1].index(1)
    assert sum(row[last] for row in now["chart"]["watts"].values()) == pytest.approx(2100, abs=2)
    home.rig.idle(600)
    assert home.get("now")["power"] == {}
    assert home.get("now")["chart"]["known"][-100:] == [0] * 100


@pytest.mark.parametrize("path", [TODAY, "usage/month/2026-03", "usage/year/2026"])
def test_each_scale_has_the_same_energy_and_money_with_the_open_periods(home, path):
    view = home.get(path)
    total = view["total"]
    assert (total["kwh"]["kettle"], total["kwh"]["toaster"]) == pytest.approx((0.1, 0.02), rel=0.02)
    assert sum(total["kwh"].values()) == pytest.approx(total["supplies"]["house"], abs=1e-4)
    assert sum(bar["supplies"]["house"] for bar in view["bars"]) == pytest.approx(total["supplies"]["house"], abs=1e-4)
    assert total["cost"]["parts"]["kettle"] == pytest.approx(0.03, rel=0.02)


def test_a_gap_is_shown_and_not_filled(home):
    home.rig.idle(7200)
    home.rig.seq += 720
    home.run(0, 0, 1800)
    empty = [
        bar for bar in home.get(TODAY)["bars"] if at("2026-03-02T12:30") <= bar["start_s"] < at("2026-03-02T14:15")
    ]
    assert {(bar["due_s"], bar["measured_s"], bar["supplies"]["house"]) for bar in empty} == {(900, 0, 0)}


def test_a_day_on_which_the_clocks_change_has_its_own_length(tmp_path):
    with site(tmp_path, home={"timezone": "Europe/London"}) as london:
        assert [len(london.get(f"usage/day/2026-{day}")["bars"]) for day in ("03-29", "10-25")] == [92, 100]
        for label in ("day/2026-02-30", "year/0", "year/9999", "week/2026"):
            assert london.request("GET", f"/api/usage/{label}").status == 400


def test_history_follows_a_rename_a_merge_a_forgetting_and_their_undoing(home):
    before = home.get(TODAY)["total"]["kwh"]
    home.post("rename", id="kettle", name="Urn")
    assert [one["name"] for one in home.get("home")["appliances"]] == ["Urn", "Toaster"]
    home.post("merge", id="toaster", into="kettle")
    assert home.get(TODAY)["total"]["kwh"]["kettle"] == pytest.approx(before["kettle"] + before["toaster"], abs=1e-4)
    assert [run["length_s"] for run in home.get("appliance/kettle")["runs"]] == [90, 180]
    home.post("forget", id="kettle")
    assert home.get(TODAY)["total"]["kwh"]["unexplained"] >= before["kettle"] + before["toaster"] - 1e-4
    home.post("restore", id="kettle")
    home.post("restore", id="toaster")
    assert home.get(TODAY)["total"]["kwh"] == before


def test_an_appliance_shows_its_learnt_start_beside_real_ones(home):
    kettle = home.get("appliance/kettle")
    assert kettle["start"]["power_w"][-1] == kettle["starts"][0]["power_w"][-1] == 2000
    assert kettle["starts"][0]["power_w"][0] == 0
    assert (kettle["habits"]["length_s"], kettle["habits"]["by_hour"][12]) == (180, 1)


@pytest.mark.parametrize(("was", "heir"), [(None, "not_kettle"), ("toaster", "toaster")])
def test_that_was_not_the_kettle_teaches_the_future(home, was, heir):
    home.run(2150, 900)
    before_wh = home.rig.totals_wh
    assert before_wh["kettle"] > 600
    home.post("correct", id="kettle", time_s=home.get("appliance/kettle")["runs"][0]["start_s"], was=was)
    home.run(2150, 900)
    home.run(2000, 180)
    assert home.rig.totals_wh["kettle"] - before_wh["kettle"] == pytest.approx(100, rel=0.03)
    assert home.rig.totals_wh[heir] - before_wh.get(heir, 0) == pytest.approx(537, rel=0.03)
    assert [run["disowned"] for run in home.get("appliance/kettle")["runs"]] == [False, True, False]


def test_health_has_the_findings_of_the_check(home):
    assert ["ok", "emontx", "a reading every 10 s"] in home.get("health")["findings"]
    home.rig.feed([-900] * 30)
    assert any(level == "problem" and "Turn the clamp" in text for level, _, text in home.get("health")["findings"])
    home.rig.idle(600)
    assert any("sent no reading" in text for *_, text in home.get("health")["findings"])


def test_a_new_home_with_no_library_has_every_view(tmp_path):
    with site(tmp_path, Library()) as new:
        assert new.get("home")["appliances"] == []
        assert all(new.get(path) for path in ("now", "health", "appliances", TODAY, "usage/year/2026"))


def test_an_appliance_left_on_is_noted_once_on_the_page_and_on_mqtt(tmp_path, mosquitto):
    heard = mosquitto.listen("edged/flat7/event")
    with site(tmp_path, period_s=30.0, broker=mosquitto) as home:
        for _ in range(6):
            home.run(2000, 300, 4 * 3600)
        home.run(2000, 3 * 3600)
        home.rig.deliver()
        (note,) = home.get("home")["notes"]
        assert note["text"] == "Kettle has been on for 65 min, and usually runs for 5 min. Was it left on?"
        told = wait_for(lambda: [event for event in heard.json("edged/flat7/event") if "note" in event], "the note")
    assert [(event["device"], event["note"], event["text"]) for event in told] == [("kettle", "left_on", note["text"])]


def test_a_run_made_while_merged_goes_back_to_its_own_appliance(home, tmp_path):
    home.post("merge", id="toaster", into="kettle")
    home.run(800, 90)
    (day,) = exported(tmp_path / "config.yaml")["days"]
    assert (float(day["kettle_kwh"]), "toaster_kwh" in day) == (pytest.approx(0.14, rel=0.02), False)
    home.post("restore", id="toaster")
    kwh = home.get(TODAY)["total"]["kwh"]
    assert (kwh["kettle"], kwh["toaster"]) == pytest.approx((0.1, 0.04), rel=0.02)
    assert len(home.get("appliance/toaster")["runs"]) == 2


@pytest.mark.parametrize(("was", "heir"), [(None, "unexplained"), ("toaster", "toaster")])
def test_not_this_moves_a_run_s_energy_and_cost_at_once_and_can_be_undone(home, was, heir):
    home.run(2000, 90, 300)
    home.run(2000, 180)
    before, library = home.get(TODAY)["total"], home.library
    start_s = home.get("appliance/kettle")["runs"][0]["start_s"]
    home.post("correct", id="kettle", time_s=start_s, was=was)
    after = home.get(TODAY)["total"]
    a_frame_kwh = 2000 * 10 / 3.6e6  # the run crosses into a quarter-hour, and events are known only to a frame
    assert after["kwh"]["kettle"] == pytest.approx(0.15, abs=a_frame_kwh)
    assert after["cost"]["parts"]["kettle"] == pytest.approx(0.3 * after["kwh"]["kettle"], abs=1e-5)
    assert after["kwh"][heir] - before["kwh"].get(heir, 0) == pytest.approx(0.1, abs=a_frame_kwh)
    assert not was or home.get(f"appliance/{was}")["runs"][0]["start_s"] == start_s
    home.post("uncorrect", id="kettle", time_s=start_s)
    assert (home.get(TODAY)["total"], home.library.devices) == (before, library.devices)


def test_no_run_is_stretched_over_an_outage(home):
    home.rig.feed([2100] * 18)
    home.rig.stop()
    home.rig.feed([100] * 1800)
    home.rig.start()
    home.rig.feed([2100] * 18 + [100] * 60)
    home.rig.daemon.settle()
    runs = home.get("appliance/kettle")["runs"]
    assert max(run["length_s"] for run in runs) <= 180
    assert sum(run["kwh"] for run in runs) == pytest.approx(home.get(TODAY)["total"]["kwh"]["kettle"], abs=0.01)


@pytest.mark.parametrize("change", [{"path": "forget"}, {"path": "merge", "into": "toaster"}])
def test_a_run_ends_though_its_appliance_is_forgotten_or_merged_meanwhile(home, change):
    home.rig.feed([2100] * 18)
    home.post(id="kettle", **change)
    home.run(2000, 60)
    home.post("restore", id="kettle")
    assert all(run["length_s"] for id in ("kettle", "toaster") for run in home.get(f"appliance/{id}")["runs"])


def test_the_chart_outlives_a_restart(home):
    before = home.get("now")["chart"]
    home.rig.stop()
    home.rig.start()
    after = Page(home.rig.daemon).recent.chart(home.rig.now_s, lambda id: id)
    assert sum(after.known) >= sum(before["known"]) > 300
    assert sum(after.watts["kettle"]) == pytest.approx(sum(before["watts"]["kettle"]), rel=0.02)
