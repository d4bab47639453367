import json
from collections import defaultdict
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from edged.ledger import KINDS, MEASURED, Billing, Extent, Ledger, Quarters, Rollup
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import Estimates
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library

LONDON, BERLIN = ZoneInfo("Europe/London"), ZoneInfo("Europe/Berlin")
TIME_OF_USE = {
    "price_per_kwh": 0.30,
    "standing_per_day": 0.50,
    "export_per_kwh": 0.15,
    "bands": [{"name": "night", "start": "23:30", "end": "5:30", "price_per_kwh": 0.10}],
}
# Each with a day on which its clocks do something odd: at midnight, by half an hour, or past a whole date.
CLOCK_CHANGES = [
    ("Europe/London", "2026-03-29"),
    ("Europe/London", "2026-10-25"),
    ("America/New_York", "2026-11-01"),
    ("America/Havana", "2026-11-01"),
    ("America/Santiago", "2026-09-06"),
    ("America/St_Johns", "2009-11-01"),
    ("Asia/Kathmandu", "2026-03-01"),
    ("Australia/Lord_Howe", "2026-04-05"),
    ("Pacific/Apia", "2011-12-30"),
    ("Pacific/Chatham", "2026-09-27"),
]


def at(text, zone=UTC):
    return datetime.fromisoformat(text).replace(tzinfo=zone).timestamp()


def steady(start_s, end_s, house_w, step_s=300, **columns):
    return Frames.of(np.arange(start_s + step_s, end_s + 1, step_s), house_w, step_s, **columns)


def split(frames, **shares):
    shares |= {"always_on": 0.0, "unexplained": 1 - sum(shares.values())}
    watts = np.array([frames.house_w * share for share in shares.values()])
    return Estimates(frames.time_s, frames.span_s, frames.house_w, tuple(shares), watts)


class Books:
    """A rollup, and a history in memory for a ledger to read."""

    def __init__(self, zone=UTC, billing=None):
        self.zone, self.billing, self.rollup, self._stored = zone, billing, Rollup(), Quarters()

    def feed(self, frames, settled=None, **shares):
        self.rollup.measure(frames)
        if len(frames) and frames.estimated.all():
            self.rollup.pass_unsplit()
        else:
            self.rollup.attribute(split(frames if settled is None else settled, **shares), {})
        self._stored = Quarters.sum([self._stored, self.rollup.take_finished()])
        return self

    def restart(self):
        self.rollup = Rollup(json.loads(json.dumps(self.rollup.snapshot(), allow_nan=False)))
        return self

    def periods(self, kind, closed=None):
        library = Library().with_devices(
            Device.from_wattage(id, 100) for id in ("kettle", "fridge", "oven", "old", "new")
        )
        periods = Ledger(self, library, self.zone, self.billing).periods(kind)
        return [period for period in periods if closed in (None, period.closed)]

    def extent(self):
        numbers = self.quarters(-np.inf, np.inf).numbers.tolist() or [0, -1]
        return Extent(numbers[0] * 900, numbers[-1] * 900 + 900, self.rollup.settled_until_s)

    def quarters(self, since_s, until_s):
        return Quarters.sum([self._stored, self.rollup.open]).between(since_s, until_s)

    def imported_plugs(self):
        return []


def restless(start_s, count, seed, step_s=400):
    """Uneven frames with gaps, solar and a thermometer that comes and goes."""
    random = np.random.default_rng(seed)
    span_s = random.uniform(0.1, 2, count) * step_s
    time_s = start_s + np.cumsum(span_s + (random.random(count) < 0.01) * 12 * step_s)
    house_w, solar_w = random.uniform(0, 3000, (2, count))
    outdoor_c = np.where(random.random(count) < 0.5, np.nan, random.normal(5, 9, count))
    return Frames.of(time_s, house_w, span_s, grid_w=house_w - solar_w, solar_w=solar_w, outdoor_c=outdoor_c)


def test_a_month_with_a_clock_change_closes_at_local_midnight():
    books, end_s = Books(BERLIN), at("2024-03-31T22:00")
    frames = steady(at("2024-03-01", BERLIN), end_s, 1000)
    assert not books.feed(frames[:-1]).periods("month", closed=True)
    [march] = books.feed(frames[-1:]).periods("month", closed=True)
    assert (march.label, march.end_s, march.kwh["house"], march.coverage) == ("2024-03", end_s, 743, 1)


@pytest.mark.parametrize(("day", "count"), [("2026-03-29", 92), ("2026-10-25", 100)])
def test_the_days_of_a_clock_change_have_their_own_number_of_quarter_hours(day, count):
    books = Books(LONDON).feed(steady(at(day) - 86400, at(day) + 2 * 86400, 1000))
    assert len({quarter.label for quarter in books.periods("quarter_hour") if quarter.label[:10] == day}) == count
    assert [(p.kwh["house"], p.coverage) for p in books.periods("day") if p.label == day] == [(count / 4, 1)]


@pytest.mark.parametrize(("year", "last_day"), [(2026, 28), (2028, 29)])
def test_a_late_billing_day_closes_a_period_on_the_last_day_of_february(year, last_day):
    frames = steady(at(f"{year}-01-31"), at(f"{year}-04-01"), 1000, step_s=3600)
    bills = Books(UTC, Billing(day=31)).feed(frames).periods("billing", closed=True)
    assert [(bill.label, bill.end_s) for bill in bills] == [
        (f"{year}-01-31", at(f"{year}-02-{last_day}")),
        (f"{year}-02-{last_day}", at(f"{year}-03-31")),
    ]


def test_counters_fill_a_gap_on_both_sides_of_a_month_end_as_estimated_and_unexplained():
    stop_s, start_s = at("2026-01-31T23:50"), at("2026-02-01T00:20")
    books = Books(LONDON).feed(steady(stop_s - 600, stop_s, 0), kettle=1.0).restart()
    for _ in range(2):
        books.feed(Frames.of([start_s], 1200, start_s - stop_s, estimated=True))
        books.feed(steady(start_s, start_s + 600, 0), kettle=1.0)
    january, february = books.periods("month")
    for month, kwh in (january, 0.2), (february, 0.4):
        energies = [month.estimated_kwh, *(month.kwh[name] for name in ("house", "import", "unexplained"))]
        assert energies == pytest.approx([kwh] * 4)
        assert month.kwh["kettle"] == 0
    assert (january.closed, february.closed) == (True, False)
    assert [(q.coverage, q.bridged) for q in books.periods("quarter_hour")][1:3] == [(1 / 3, 2 / 3), (0, 1)]
    assert books.rollup.totals_kwh["house"] == books.rollup.totals_kwh["unexplained"] == 0.6


def test_export_does_not_subtract_from_import():
    frames = Frames.of([450, 900], [1200, 500], 450, grid_w=[1200, -2000], solar_w=[-3, 2500])
    [quarter] = Books().feed(frames).periods("quarter_hour")
    assert [quarter.kwh[name] for name in MEASURED] == [0.2125, 0.15, 0.25, 0.3125]


def test_a_gap_lowers_coverage_and_is_never_a_zero():
    books = Books().feed(Frames.join([steady(0, 1200, 1000), steady(86400 * 40, 86400 * 41, 1000)]))
    quarters = books.periods("quarter_hour")
    assert [(quarter.start_s, quarter.coverage) for quarter in quarters[:3]] == [(0, 1), (900, 1 / 3), (86400 * 40, 1)]
    assert [day.coverage for day in books.periods("day")] == [1200 / 86400, 1]


def test_a_frame_of_no_length_opens_no_period():
    books = Books().feed(Frames.of([100, 5000], 1000, 0)).feed(Frames.of([5001], 1000, 0))
    assert [books.periods(kind) for kind in KINDS] == [[]] * 4


def test_rounding_of_times_at_12_hz_neither_opens_a_quarter_hour_nor_leaves_one_short():
    books = Books().feed(Frames.of(at("2026-01-01") + np.arange(1, 10801) / 12, 1000, 1 / 12))
    [quarter] = books.periods("quarter_hour")
    assert (quarter.coverage, quarter.kwh["house"], quarter.closed) == (1, pytest.approx(0.25), True)


def test_energy_that_has_not_settled_has_its_own_cost_and_is_not_unexplained():
    books, frames = Books(UTC, Billing(tariffs=[{"price_per_kwh": 0.3}])), steady(0, 1800, 2000)
    [day] = books.feed(frames, frames[:3], kettle=1.0).periods("day")
    assert (day.kwh["house"], day.kwh["kettle"], day.unsettled_kwh) == pytest.approx((1, 0.5, 0.5))
    assert (day.cost.parts["kettle"], day.cost.parts["unexplained"], day.cost.unsettled) == pytest.approx(
        (0.15, 0, 0.15)
    )
    [day] = books.feed(frames[:0], frames[3:], kettle=1.0).periods("day")
    assert (day.cost.parts["kettle"], day.cost.unsettled) == pytest.approx((0.3, 0))


def test_an_appliance_added_or_retired_within_a_period_has_its_own_coverage():
    books = Books().feed(steady(0, 21600, 1000), old=0.5).feed(steady(21600, 86400, 1000), new=0.25)
    [day] = books.periods("day")
    assert (day.coverage, day.part_coverage["old"], day.part_coverage["new"]) == (1, 0.25, 0.75)
    assert (day.kwh["old"], day.kwh["new"], books.rollup.totals_kwh["old"]) == (3, 4.5, 3)


@given(seed=st.integers(0, 999), cuts=st.lists(st.integers(0, 600), max_size=8), step_s=st.sampled_from([3, 400, 2000]))
@settings(max_examples=15)
def test_cuts_restarts_late_settling_and_feeding_twice_change_nothing(seed, cuts, step_s):
    billing, frames = Billing(day=31, tariffs=[TIME_OF_USE]), restless(at("2026-03-29"), 600, seed, step_s)
    whole, pieces = Books(LONDON, billing).feed(frames, fridge=0.3), Books(LONDON, billing)
    for cut in sorted(cuts):
        pieces.feed(frames[:cut], frames[: max(cut - 20, 0)], fridge=0.3).restart()
    pieces.feed(frames, fridge=0.3).feed(frames, fridge=0.3)
    assert pieces.periods("quarter_hour") == whole.periods("quarter_hour")
    assert pieces.rollup.totals_kwh == whole.rollup.totals_kwh


@given(change=st.sampled_from(CLOCK_CHANGES), seed=st.integers(0, 999), billing_day=st.integers(1, 31))
@settings(max_examples=30)
def test_quarter_hours_add_up_to_days_days_to_months_and_appliance_costs_to_the_bill(change, seed, billing_day):
    zone, frames = ZoneInfo(change[0]), restless(at(change[1]) - 3 * 86400, 1100, seed)
    books = Books(zone, Billing(day=billing_day, tariffs=[TIME_OF_USE])).feed(frames, fridge=0.2, oven=0.5)
    periods, house_kwh = {kind: books.periods(kind) for kind in KINDS}, frames.house_w @ frames.span_s / 3.6e6
    for short, long in ("quarter_hour", "day"), ("day", "month"), ("day", "billing"):
        for period in periods[long]:
            inside = [p for p in periods[short] if period.start_s <= p.start_s and p.end_s <= period.end_s]
            assert period.kwh == pytest.approx({name: sum(p.kwh.get(name, 0) for p in inside) for name in period.kwh})
            assert period.cost.bill == pytest.approx(sum(p.cost.bill for p in inside))
        assert sum(p.kwh["house"] for p in periods[long]) == pytest.approx(house_kwh)
    for bill in periods["billing"]:
        due = defaultdict(float)
        for quarter in periods["quarter_hour"]:
            if bill.start_s <= quarter.start_s < bill.end_s:
                price = 0.30 if "05:30" <= quarter.label[11:16] < "23:30" else 0.10
                due["import"] += quarter.kwh["import"] * price
                due["export"] += quarter.kwh["export"] * 0.15
        assert sum(bill.cost.parts.values()) == pytest.approx(due["import"])
        assert bill.cost.parts["fridge"] == pytest.approx(0.2 * due["import"])
        assert bill.cost.bill == pytest.approx(due["import"] - due["export"] + bill.cost.standing)


def test_old_prices_stay_with_old_dates_and_the_standing_charge_runs_from_the_first_reading_and_through_gaps():
    weekend = {"name": "weekend", "days": ["sat", "sun"], "price_per_kwh": 0.2}
    later = {"since": date(2026, 2, 15), "price_per_kwh": 0.4, "standing_per_day": 1, "bands": [weekend]}
    days = [at("2026-02-02"), at("2026-02-16"), at("2026-02-28")]
    frames = Frames.join([steady(day_s, day_s + 86400, 1000) for day_s in days])
    books = Books(UTC, Billing(tariffs=[later, TIME_OF_USE])).feed(frames)
    [bill] = books.periods("billing")
    assert bill.cost.band_kwh == {"night": 6, "standard": 42, "weekend": 24}
    assert bill.cost.bill == pytest.approx(6 * 0.1 + 18 * 0.3 + 24 * 0.4 + 24 * 0.2 + 13 * 0.5 + 14 * 1)
    assert sum(day.cost.bill for day in books.periods("day")) == pytest.approx(bill.cost.bill)


def test_a_tariff_that_is_added_in_the_evening_prices_the_whole_day():
    books = Books().feed(steady(0, 72_000, 1000))
    books.billing = Billing(tariffs=[{"price_per_kwh": 0.3}])
    assert books.restart().feed(steady(72_000, 86_400, 1000)).periods("day")[0].cost.bill == pytest.approx(7.2)


def test_charging_a_battery_is_not_billed_to_the_fridge():
    books = Books(UTC, Billing(tariffs=[{"price_per_kwh": 1}])).feed(steady(0, 900, 400, grid_w=4000), fridge=1.0)
    assert books.periods("quarter_hour")[0].cost.parts == pytest.approx(
        {"fridge": 0.1, "always_on": 0, "unexplained": 0.9}
    )


def test_a_new_zone_and_billing_day_leave_no_overlap_and_lose_nothing():
    books = Books(BERLIN).feed(steady(at("2026-01-01"), at("2026-03-15"), 1000, 3600))
    books.zone, books.billing = ZoneInfo("America/Chicago"), Billing(day=10)
    for run in map(books.periods, ("day", "month", "billing")):
        assert [period.start_s for period in run[1:]] == [period.end_s for period in run[:-1]]
        assert sum(period.kwh["house"] for period in run) == books.rollup.totals_kwh["house"]


@pytest.mark.parametrize(
    ("tariffs", "cause"),
    [
        ([{"price_per_kwh": 1, "bands": [{"name": "a", "price_per_kwh": 1, "end": "07:10"}]}], "no quarter-hour"),
        ([{"price_per_kwh": 1, "bands": [{"name": "a", "price_per_kwh": 1, "end": "0:00"}]}], "are the same"),
        ([{"price_per_kwh": 1}, {"price_per_kwh": 2}], "same day"),
    ],
)
def test_a_tariff_that_cannot_be_priced_is_refused(tariffs, cause):
    with pytest.raises(ValidationError, match=cause):
        Billing(tariffs=tariffs)


def test_an_appliance_that_drew_nothing_all_day_was_still_watched():
    books = Books()
    books.feed(steady(at("2026-03-01"), at("2026-03-03"), 100), kettle=0.0)
    stored = books.quarters(-np.inf, np.inf)
    sparse = Quarters(stored.numbers, {name: column for name, column in stored.columns.items() if column.any()})
    books.quarters = sparse.between  # a column of zeros may be left out
    day = books.periods("day")[0]
    assert (day.kwh["kettle"], day.part_coverage["kettle"]) == (0, 1)
