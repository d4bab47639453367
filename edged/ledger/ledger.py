"""The one reader of history. Merges, corrections, periods and cost are worked out here, under today's settings.

So a month cannot disagree with its days, and a corrected tariff or an undone merge needs no repair.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, tzinfo
from functools import cached_property
from heapq import merge
from itertools import pairwise, starmap
from typing import NamedTuple, Protocol

import numpy as np

from edged.base.arrays import Floats, Integers
from edged.base.units import DAY_S
from edged.ledger.calendar import QUARTER_S, Calendar, Span
from edged.ledger.cycles import LONGEST_PAUSE_S, Cycle, cycles_of, pause_s
from edged.ledger.habits.remarks import Note, SeenStart
from edged.ledger.merger import EventMerger, Merger
from edged.ledger.periods import Kind, Period
from edged.ledger.prices import Published, none_published
from edged.ledger.pricing import Priced, supply_kwh
from edged.ledger.quarters import IMPORT, MEASURED, PART, WATCHED_US, Quarters
from edged.ledger.rates import Rates, rates
from edged.ledger.runs import ApplianceRun, runs_of
from edged.ledger.tariffs import Billing
from edged.ledger.totals import Totals
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED, Event
from edged.nilm.devices.device import OFF
from edged.nilm.devices.library import Library
from edged.nilm.devices.types import type_of
from edged.nilm.edits.names import shown_name

LONGEST_RUN_S = DAY_S  # so far around a time are events read, to tell which runs lie in it
LOOK_AROUND_S = 3 * LONGEST_RUN_S  # a car on a wall socket may charge for days
DAYS_AT_ONCE = 16  # bounds the memory: a priced day takes about 75 kB


class Extent(NamedTuple):
    """From the quarter-hour of the first reading to that of the last. Both are 0 if there is none."""

    first_s: int
    last_s: int
    settled_until_s: float


class StoredHistory(Protocol):
    """What is stored: by device, unmerged and unpriced."""

    def extent(self) -> Extent: ...
    def quarters(self, since_s: float, until_s: float) -> Quarters: ...
    def events(self, since_s: float, until_s: float, device: str | None = None) -> Iterator[Event]: ...
    def whole_signal(self, since_s: float, until_s: float) -> Iterator[Frames]: ...
    def starts(self, device: str) -> list[SeenStart]: ...
    def notes(self, since_s: float) -> list[Note]: ...
    def imported_plugs(self) -> list[str]: ...


class Ledger:
    def __init__(
        self,
        history: StoredHistory,
        library: Library,
        zone: tzinfo = UTC,
        billing: Billing | None = None,
        metered: Collection[str] = (),
        published: Published = none_published,
    ) -> None:
        self._published = published
        self.library = library
        self.calendar = Calendar(zone)
        self.billing = billing or Billing()
        self.metered = (*metered, *(id for id in history.imported_plugs() if id not in {*library.used_ids, *metered}))
        """The appliances whose energy comes from a meter of their own, in the home or in an import."""
        self._history = history
        self._merger = Merger(library, self.metered)
        self.parts = self._merger.parts
        names = {device.id: device.name for device in library.devices}
        self.names = {id: shown_name(id, names.get(id)) for id in self.parts if id not in (ALWAYS_ON, UNEXPLAINED)}

    @cached_property
    def extent(self) -> Extent:
        return self._history.extent()

    def counted_as(self, id: str) -> str:
        """The appliance, or the total, under which a device's energy is shown."""
        return id if id in MEASURED else self._merger.whole(id)

    def gathered(self, amounts: Mapping[str, float]) -> dict[str, float]:
        """Amounts by device, summed by appliance."""
        sums = defaultdict[str, float](float)
        for id, amount in amounts.items():
            sums[self.counted_as(id)] += amount
        return sums

    def span(self, kind: Kind, time_s: float) -> Span:
        if kind == "quarter_hour":
            return self.calendar.quarter_hour(time_s)
        if kind == "billing":
            return self.calendar.billing_period(time_s, self.billing.day)
        return self.calendar.day(time_s) if kind == "day" else self.calendar.month(time_s)

    def spans(self, kind: Kind, since_s: float, until_s: float) -> Iterator[Span]:
        """Those that reach into this time."""
        while since_s < until_s:
            yield (span := self.span(kind, since_s))
            since_s = span.end_s

    def periods(self, kind: Kind, since_s: float = -math.inf, until_s: float = math.inf) -> Iterator[Period]:
        """Those that reach into this time, whole and in order. A gap has them only if a standing charge is due."""
        for totals in self.totals([kind], since_s, until_s):
            yield from totals.periods()

    def totals(
        self, kinds: Collection[Kind], since_s: float = -math.inf, until_s: float = math.inf
    ) -> Iterator[Totals]:
        """The same as columns, each kind in order. They come about a month at a time, which bounds the memory."""
        first_s, last_s, settled_until_s = self.extent
        since_s = max(since_s, first_s)
        until_s = min(until_s, last_s)
        for batch_kind in dict.fromkeys(map(_batch_kind, kinds)):
            for batch in self.spans(batch_kind, since_s, until_s):
                spans = {
                    kind: list(self.spans(kind, max(since_s, batch.start_s), min(until_s, batch.end_s)))
                    for kind in kinds
                    if _batch_kind(kind) == batch_kind
                }
                start_s = min(own[0].start_s for own in spans.values())
                end_s = max(own[-1].end_s for own in spans.values())
                priced = self.priced(max(start_s, first_s), min(end_s, last_s))
                for kind, own in spans.items():
                    yield priced.totals(kind, own, settled_until_s)

    def priced(self, since_s: float, until_s: float) -> Priced:
        """Every quarter-hour that reaches into this time, known or not."""
        start_s = math.floor(since_s / QUARTER_S) * QUARTER_S
        end_s = math.ceil(until_s / QUARTER_S) * QUARTER_S
        quarters = self._by_appliance(start_s, end_s)
        return Priced(quarters, self.rates(self.billing, start_s, supply_kwh(quarters, IMPORT)))

    def priced_in_pieces(self, since_s: float, until_s: float) -> Iterator[Priced]:
        """For a long time. The pieces part at midnights."""
        days = list(self.calendar.days(since_s, until_s))
        cuts_s = [day.start_s for day in days[DAYS_AT_ONCE::DAYS_AT_ONCE]]
        return starmap(self.priced, pairwise([since_s, *cuts_s, until_s]))

    def rates(self, billing: Billing, since_s: int, import_kwh: Floats) -> Rates:
        """For consecutive quarter-hours with this import."""
        before_kwh = np.zeros(len(import_kwh))
        if any(tariff.tiers for tariff in billing.tariffs):
            for span in self.spans("billing", since_s, since_s + len(import_kwh) * QUARTER_S):
                rows = slice(max(span.start_s - since_s, 0) // QUARTER_S, (span.end_s - since_s) // QUARTER_S)
                earlier_kwh = supply_kwh(self._history.quarters(span.start_s, since_s), IMPORT).sum()
                before_kwh[rows] = earlier_kwh + import_kwh[rows].cumsum() - import_kwh[rows]
        return rates(billing, self.calendar, self._published, since_s, import_kwh, before_kwh)

    def type_of(self, id: str) -> str | None:
        """What the appliance is, or else what it seems to be."""
        device = next((device for device in self.library.devices if device.id == id), None)
        return (device and (device.type or device.suggestion)) or type_of(self.names.get(id, id))

    def cycles(
        self, since_s: float = -math.inf, until_s: float = math.inf, ids: Collection[str] | None = None
    ) -> Iterator[Cycle]:
        """Those that begin in this time, in order."""
        first_s, last_s, _ = self.extent
        since_s = max(since_s, first_s)
        until_s = min(until_s, last_s)
        for start_s in np.arange(since_s, max(until_s, since_s), DAYS_AT_ONCE * DAY_S).tolist():
            end_s = min(start_s + DAYS_AT_ONCE * DAY_S, until_s)
            runs = {id: self._runs_around(id, start_s, end_s) for id in (self.names if ids is None else ids)}
            if any(runs.values()):
                earliest_s = min(own[0].start_s for own in runs.values() if own)
                latest_s = max(own[-1].end_s or last_s for own in runs.values() if own)
                priced = self.priced(min(earliest_s, start_s), max(latest_s, end_s))
                cycles = (cycle for id, own in runs.items() for cycle in cycles_of(id, self.type_of(id), own, priced))
                yield from sorted((one for one in cycles if start_s <= one.start_s < end_s), key=lambda c: c.start_s)

    def cycles_ended(self, since_s: float, until_s: float) -> list[Cycle]:
        """Those that are known to be over once the estimates have settled to `until_s`, and were not at `since_s`."""
        cycles = self.cycles(since_s - LOOK_AROUND_S, until_s)
        return [c for c in cycles if c.end_s and since_s < c.end_s + pause_s(self.type_of(c.device)) <= until_s]

    def events(self, since_s: float = -math.inf, until_s: float = math.inf) -> Iterator[Event]:
        merger = EventMerger(self._merger)
        for event in self._history.events(since_s - LONGEST_RUN_S, until_s):
            yield from (merged for merged in merger.feed([event]) if merged.time_s >= since_s)

    def runs(self, id: str, since_s: float = -math.inf, until_s: float = math.inf) -> list[ApplianceRun]:
        """The appliance's own, and those that corrections have moved to it from other devices."""
        corrections = self._merger.corrections
        donors = [
            device for device, made in corrections.items() if any(self.counted_as(c.to or "") == id for c in made)
        ]
        devices = dict.fromkeys([*self._members(id), *donors])
        events = merge(*(self._history.events(since_s, until_s, device) for device in devices), key=lambda e: e.time_s)
        own = (event for event in EventMerger(self._merger).feed(events) if event.device == id)
        return runs_of(own, pause_s(self.type_of(id)))

    def signal(self, since_s: float, until_s: float) -> Iterator[Frames]:
        return self._history.whole_signal(since_s, until_s)

    def starts(self, id: str) -> list[SeenStart]:
        corrected_s = {correction.start_s for correction in self.library.corrections}
        starts = (start for member in self._members(id) for start in self._history.starts(member))
        return sorted((start for start in starts if start.time_s not in corrected_s), key=lambda start: start.time_s)

    def notes(self, since_s: float) -> list[Note]:
        return [note for note in self._history.notes(since_s) if self.counted_as(note.device) in self.names]

    def _runs_around(self, id: str, since_s: float, until_s: float) -> list[ApplianceRun]:
        """Those that begin in this time, whole, and their neighbours, with which they may share a quarter-hour."""
        runs = self.runs(id, since_s - LOOK_AROUND_S, until_s + LOOK_AROUND_S)
        if runs and runs[-1].end_s is None and runs[-1].start_s < until_s:
            runs = self.runs(id, since_s - LOOK_AROUND_S)
        return [run for run in runs if run.start_s < until_s + LONGEST_PAUSE_S]

    def _members(self, id: str) -> list[str]:
        return [device for device, whole in self._merger.wholes.items() if whole == id]

    def _by_appliance(self, since_s: int, until_s: int) -> Quarters:
        """Every quarter-hour of this time, known or not."""
        stored = self._history.quarters(since_s, until_s).at(np.arange(since_s // QUARTER_S, until_s // QUARTER_S))
        columns = {name: sums for name, sums in stored.columns.items() if not name.startswith((PART, WATCHED_US))}
        energies_uj = {part: np.zeros(len(stored), np.int64) for part in self.parts}
        for device in stored.parts:
            whole = self.counted_as(device)
            energy_uj = stored.of(PART + device)
            energies_uj[whole] += energy_uj
            for owner, moved_uj in self._corrected(device, stored.numbers, energy_uj).items():
                energies_uj[whole] -= moved_uj
                energies_uj[self.counted_as(owner)] += moved_uj
        for name, watched_us in stored.columns.items():
            if name.startswith(WATCHED_US):  # a device that drew nothing may have this column alone
                watched = WATCHED_US + self.counted_as(name.removeprefix(WATCHED_US))
                columns[watched] = np.maximum(columns.get(watched, 0), watched_us)
        return Quarters(stored.numbers, columns | {PART + part: energy_uj for part, energy_uj in energies_uj.items()})

    def _corrected(self, device: str, numbers: Integers, energy_uj: Integers) -> dict[str, Integers]:
        """The energy of the device's corrected runs, by their owner. Its events say how a quarter-hour is shared."""
        since_s = numbers[0] * QUARTER_S - LONGEST_RUN_S
        until_s = (numbers[-1] + 1) * QUARTER_S + LONGEST_RUN_S
        if not any(since_s < correction.start_s < until_s for correction in self._merger.corrections.get(device, ())):
            return {}
        if not (owned := list(self._merger.owners(self._history.events(since_s, until_s, device), {}))):
            return {}
        edges_s = np.array([*(event.time_s for event, _ in owned), until_s])
        power_w = {
            owner: np.array([event.power_w * (event.mode != OFF and whose == owner) for event, whose in owned])
            for owner in {owner for _, owner in owned}
        }
        drawn = Quarters.of_rates(edges_s[1:], np.diff(edges_s), power_w, []).at(numbers)
        all_uj = np.maximum(sum(map(drawn.of, power_w)), 1)
        return {
            owner: (energy_uj * (drawn.of(owner) / all_uj)).astype(np.int64) for owner in power_w if owner != device
        }


def _batch_kind(kind: Kind) -> Kind:
    """The kind by which this one is read in batches: one whose ends no period of this kind crosses."""
    return "billing" if kind == "billing" else "month"
