"""Each figure of the timeline, the bill and the savings, against arithmetic by hand."""

import tracemalloc

import numpy as np
import pytest

from rigs.daemons import at
from rigs.histories import command
from rigs.plain_home import BILLING, NOW_S, ROSE_S, TARIFF, plain_home

STEADY_PRICE = (4 * 0.10 + 20 * 0.30) / 24  # of what draws the same day and night


def day_cost(steady_kw):
    return steady_kw * 24 * STEADY_PRICE + (2 + 1.5) * 0.30 + 0.50


@pytest.mark.parametrize("every_s", [10, 30, 180, 900])
def test_the_timeline_has_each_part_where_it_ran(plain, every_s):
    def watts(text):
        number, column = divmod(int(at(text)) // every_s, 720)
        tile = plain.get(f"timeline/{every_s}/{number}")
        return {part: row[column] for part, row in tile["watts"].items() if row[column]}

    assert watts("2026-03-09T19:30") == {"dishwasher": 2000, "fridge": 100, "always_on": 150}
    assert watts("2026-03-09T17:15") == {"unexplained": 3000, "fridge": 100, "always_on": 150}
    assert watts("2025-06-01T19:00") == {"dishwasher": 2000, "fridge": 50, "always_on": 100}  # no signal is kept


@pytest.mark.parametrize("path", ["timeline/7/1", "timeline/10/-1", "timeline/900/99999999999", "bill/soon"])
def test_a_time_that_cannot_be_shown_is_refused(plain, path):
    assert plain.request("GET", f"/api/{path}").status == 400


def test_the_bill_so_far_its_forecast_and_what_changed(plain):
    bill = plain.get("bill/2026-03-11")
    cost = bill["period"]["cost"]
    assert cost["band_kwh"] == pytest.approx({"night": 10 * 4 * 0.25, "standard": 10 * (20 * 0.25 + 3.5)})
    assert (cost["standing"], bill["total"]) == pytest.approx((5, 10 * day_cost(0.25)))
    newest_first = [day_cost(0.25)] * 14 + [day_cost(0.20)] * 5 + [day_cost(0.15)] * 9
    usual = np.average(newest_first, weights=0.5 ** (np.arange(28) / 7))
    forecast = bill["forecast"]
    assert forecast["bill"] == pytest.approx(bill["total"] + 21 * usual)
    assert forecast["low"] < forecast["bill"] < forecast["high"] < 1.1 * forecast["bill"]
    for earlier in (bill["last_period"], bill["last_year"]):
        assert earlier["bill"] == pytest.approx(10 * day_cost(0.15))
        assert bill["use"]["kwh"]["fridge"] - earlier["kwh"]["fridge"] == pytest.approx(10 * 24 * 0.05)
    assert plain.get("bill/2026-02-01")["forecast"] is None


def test_a_forecast_knows_of_a_tier_ahead(tmp_path):
    tariff = {"price_per_kwh": 0.1, "tiers": [{"above_kwh": 200, "price_per_kwh": 0.3}]}
    with plain_home(tmp_path, {"tariffs": [tariff]}, days=10) as home:
        assert home.get("bill/2026-03-11")["forecast"]["bill"] == pytest.approx(200 * 0.1 + (31 * 9.5 - 200) * 0.3)


def test_a_year_s_costs_and_the_ranked_savings(plain):
    view = plain.get("savings")
    assert view["yearly"]["dishwasher"] == pytest.approx({"kwh": 730, "cost": 219, "days": 365})
    always_on_kwh = 24 * (0.1 * 346 + 0.15 * 19)
    assert view["yearly"]["always_on"]["cost"] == pytest.approx(always_on_kwh * STEADY_PRICE)
    steady_kwh = always_on_kwh + 24 * (0.05 * 351 + 0.1 * 14)
    own, flat = steady_kwh * STEADY_PRICE + 365 * (3.5 * 0.3 + 0.5), (steady_kwh + 365 * 3.5) * 0.2
    switch, move, *rises = view["savings"]
    assert (switch["name"], switch["per_year"]) == ("Flat", pytest.approx(own - flat))
    assert (move["part"], move["start_min"], move["per_year"]) == ("dishwasher", 120, pytest.approx(365 * 2 * 0.2))
    assert [rise["per_year"] for rise in rises] == pytest.approx([0.05 * 8760 * STEADY_PRICE] * 2)
    assert {rise["part"]: rise["since_s"] for rise in rises} == {"always_on": ROSE_S, "fridge": NOW_S - 14 * 86_400}
    offer = plain.post(
        "compare", price_per_kwh=0.3, standing_per_day=0.5, cheap_per_kwh=0.1, start="02:00", end="06:00"
    )
    assert (offer["own"], offer["other"]) == pytest.approx((own, own))


def test_with_solar_the_dishwasher_is_moved_into_the_sun_and_export_is_drawn_and_credited(tmp_path):
    with plain_home(tmp_path, BILLING | {"tariffs": [TARIFF], "alternatives": {}}, days=10, solar_w=3000) as home:
        (move,) = home.get("savings")["savings"]
        assert (move["in_the_sun"], move["start_min"]) == (True, 11 * 60)
        assert move["per_year"] == pytest.approx(365 * 2 * (0.30 - 0.05))
        assert home.get("bill/2026-03-11")["period"]["cost"]["export_credit"] == pytest.approx(10 * 2 * 2.75 * 0.05)
        number, column = divmod(int(at("2026-03-09T12:00")) // 180, 720)
        tile = home.get(f"timeline/180/{number}")
        assert (tile["solar"][column], tile["export"][column]) == (3000, 2750)


def test_the_first_question_is_about_the_runs_that_explain_most(plain):
    (asked,) = plain.get("unnamed")["episodes"]
    episode = {"start_s": at("2026-03-10T17:00"), "end_s": at("2026-03-10T17:30"), "power_w": 3000, "kwh": 1.5}
    assert asked["question"]["episode"] == pytest.approx(episode, abs=1e-6, rel=0)
    assert (asked["question"]["alike"], asked["question"]["alike_kwh"]) == (14, pytest.approx(21))
    listed = command("teach", "--unexplained", "--config", plain.rig.config.state_dir.parent / "config.yaml")
    assert "2026-03-10T17:00 2026-03-10T17:30" in listed


@pytest.mark.parametrize("path", ["savings", "always_on", "appliance/fridge", "unnamed", "usage/year/2025"])
def test_no_view_holds_a_whole_year_in_memory(plain, path):
    plain.get(path)  # so that what it imports is not counted
    tracemalloc.start()
    try:
        plain.get(path)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
