from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.gemello.accuracy import accuracy
from edged.gemello.evaluation import cross_validate, fleet_median, matching, oracle
from edged.gemello.homes import Homes
from edged.gemello.matching import METHODS, Matcher
from edged.gemello.national import national_breakdown
from edged.gemello.selection import Selection
from rigs.fleets import town, unmetered

FLEET, OTHERS = town(120), town(400, seed=1)


@pytest.fixture(scope="module")
def matcher():
    return Matcher(FLEET)


def accuracies(estimates, homes=OTHERS):
    return {name: accuracy(each.kwh, homes.appliances_kwh[name]).mean() for name, each in estimates.items()}


def test_accuracy_is_a_hundred_less_the_percentage_error_and_never_negative():
    assert accuracy(np.array([90.0, 125, 500, 0]), np.array([100.0, 100, 100, 0])) == pytest.approx([90, 75, 0, 0])


def test_twins_beat_the_paper_and_the_median_and_only_the_oracle_beats_them(matcher):
    twins = np.mean([*accuracies(matcher.match(unmetered(OTHERS)).appliances).values()])
    paper, median = (np.mean([*accuracies(p(FLEET, OTHERS)).values()]) for p in (matching("paper"), fleet_median))
    assert median + 5 < paper < twins - 1
    assert oracle(FLEET[:30], OTHERS[:1])["fridge"].kwh == pytest.approx(OTHERS.appliances_kwh["fridge"][:1], rel=0.2)


def test_ranges_hold_the_truth_four_times_in_five(matcher):
    estimates = matcher.match(unmetered(OTHERS)).appliances
    held = [
        (e.low_kwh <= t) & (t <= e.high_kwh)
        for e, t in zip(estimates.values(), OTHERS.appliances_kwh.values(), strict=True)
    ]
    assert np.mean(held) == pytest.approx(0.8, abs=0.04)


def test_totals_add_up_to_the_truth_where_twins_guess_low(matcher):
    def biases(breakdown):
        return [each.kwh.sum() / OTHERS.appliances_kwh[name].sum() for name, each in breakdown.appliances.items()]

    assert biases(Matcher(FLEET, "totals").match(OTHERS)) == pytest.approx([1] * 6, abs=0.08)
    assert np.mean(biases(matcher.match(OTHERS))) < 0.95


@pytest.mark.parametrize("method", METHODS)
def test_a_home_that_is_in_the_fleet_is_its_own_closest_twin(method):
    assert [*Matcher(FLEET[:20], method).match(FLEET[:20]).appliances["hvac"].twins[:, 0]] == [*FLEET.ids[:20]]


@given(seed=st.integers(0, 999), size=st.integers(2, 12), method=st.sampled_from(METHODS), holes=st.floats(0, 0.9))
@settings(max_examples=20)
def test_any_small_ragged_fleet_gives_ordered_figures_within_the_bill(seed, size, method, holes):
    random = np.random.default_rng(seed)

    def ragged(values):
        return np.where(
            random.random(values.shape) < holes, np.nan, values * random.choice([0, 1, 1, 1, 9], values.shape)
        )

    fleet, homes = town(size, seed), unmetered(town(30, seed + 1))
    appliances = {name: ragged(fleet.appliances_kwh[name]) for name in ("hvac", "dryer")} | {
        "idle": np.zeros((size, 12))
    }
    fleet = replace(fleet, statics=ragged(fleet.statics), appliances_kwh=appliances)
    homes = replace(homes, statics=ragged(homes.statics), bills_kwh=ragged(homes.bills_kwh))
    breakdowns = [Matcher(fleet, method).match(homes), national_breakdown(homes)]
    for breakdown in breakdowns:
        for each in breakdown.appliances.values():
            assert np.all((each.low_kwh >= 0) & (each.low_kwh <= each.kwh) & (each.kwh <= each.high_kwh + 1e-9))
    for breakdown in breakdowns[method == "paper" :]:
        assert not np.any(sum(each.kwh for each in breakdown.appliances.values()) > homes.bills_kwh + 1e-9)
    assert not breakdowns[0].appliances["idle"].kwh.any()


def test_missing_months_and_statics_cost_little_and_are_flagged(matcher):
    bills_kwh = OTHERS.bills_kwh.copy()
    bills_kwh[:, [0, 3, 6, 7]] = np.nan
    bills_kwh[0] = np.nan
    sparse = matcher.match(replace(OTHERS, bills_kwh=bills_kwh, statics=OTHERS.statics * [np.nan, np.nan, 1]))
    whole = accuracies(matcher.match(OTHERS).appliances)
    assert accuracies(sparse.appliances) == pytest.approx(whole, abs=10)
    assert (sparse.flags["no_bills"].sum(), sparse.flags["months_missing"].sum()) == (1, 399)


def test_homes_of_another_size_or_climate_and_homes_whose_use_changed_are_flagged(matcher):
    def share(flag, bills_kwh):
        return matcher.match(replace(OTHERS, bills_kwh=bills_kwh)).flags[flag].mean()

    usual = OTHERS.bills_kwh
    assert max(share("unlike_fleet", usual), share("use_changed", usual)) < 0.06
    assert min(share("unlike_fleet", usual * 8), share("unlike_fleet", np.roll(usual, 6, axis=1))) > 0.9
    assert share("use_changed", usual * np.roll([2] * 4 + [1] * 8, 10)) > 0.9


@pytest.mark.parametrize("method", ["twins", "paper"])
def test_an_ami_feature_is_used_where_it_helps_and_by_the_homes_that_have_it(method):
    def with_ami(homes):
        random = np.random.default_rng(len(homes))
        ami = {f"ami_noise_{n}": random.normal(size=len(homes)) for n in range(40)}
        ami["ami_small_step_w"] = homes.appliances_kwh["fridge"].mean(axis=1) * random.lognormal(0, 0.05, len(homes))
        return replace(homes, ami=ami, appliances_kwh={n: homes.appliances_kwh[n] for n in ("fridge", "dryer")})

    matcher = Matcher(with_ami(FLEET), method)
    plain, helped = (accuracies(matcher.match(homes).appliances) for homes in (OTHERS, with_ami(OTHERS)))
    assert plain == pytest.approx(accuracies(matching(method, use_ami=False)(with_ami(FLEET), OTHERS)))
    assert helped["fridge"] > plain["fridge"] + 10
    assert helped["dryer"] > plain["dryer"] - 3


def test_cross_validation_never_shows_a_home_to_its_own_fleet():
    def spy(fleet, homes):
        asked.extend(homes.ids)
        assert not set(fleet.ids) & set(homes.ids)
        return fleet_median(fleet, homes)

    asked = []
    assert cross_validate(FLEET, spy, 10)["fridge"].homes == len(FLEET)
    assert sorted(asked) == sorted(FLEET.ids)


def test_selection_takes_one_home_from_each_kind():
    kinds = np.arange(90) % 3
    homes = town(3)[kinds]
    homes = replace(homes, bills_kwh=homes.bills_kwh * np.random.default_rng(0).lognormal(0, 0.01, (90, 12)))
    selection = Selection(homes, 3)
    assert (sorted(kinds[selection.chosen]), [*selection.stands_for()]) == ([0, 1, 2], [30] * 3)
    assert len(set(Selection(town(3)[kinds], 5).chosen)) == 5


def test_with_no_fleet_a_missing_bill_takes_the_season_of_its_neighbours():
    bills = [420.0, 400, 410, 500, 800, 1200, 1500, 1500, 1200, 750, 480, 430]
    homes = Homes.of(["whole", "gap"], {f"total_{n}": np.array([kwh, kwh]) for n, kwh in enumerate(bills, 1)})
    homes.bills_kwh[1, 0] = np.nan
    whole, gap = national_breakdown(homes).appliances["hvac"].kwh
    assert gap == pytest.approx(whole, abs=10)
