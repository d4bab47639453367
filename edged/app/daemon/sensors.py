"""What Home Assistant's entities are told, and when. Its recorder writes a row for each change, so values are held."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

from edged.app.daemon.uses import LiveUse, UsePattern, Uses
from edged.app.household import Household
from edged.base.errors import InputError
from edged.io.sinks.discovery import LABELS, Announcement, Discovery
from edged.io.sinks.mqtt import Publisher, outbox_line
from edged.io.store.state import SavedState
from edged.io.store.store import Store
from edged.ledger.calendar import QUARTER_S
from edged.nilm.devices.library import Library
from edged.nilm.edits.names import shown_name
from edged.pipeline import Records

MOVE_W, MOVE_SHARE = 50.0, 0.1  # a power that has moved by more than both is sent without waiting
MOVE_EVERY_S = 5.0
POWER_EVERY_S = 120.0  # even if it has not moved
ENERGY_EVERY_S = 100.0  # divides the five minutes of Home Assistant's statistics
COST_EVERY_S = 900.0  # divides their hour
EARLY_S = 12.0  # totals go at the last save before such an interval ends, so that energy is booked in its own hour
LASTING_S = 60.0  # a start or a reconnection is no problem


class Sensors:
    def __init__(self, household: Household, publisher: Publisher, store: Store, saved: SavedState) -> None:
        self._household = household
        self._publisher = publisher
        self._store = store
        self._uses = Uses({id: LiveUse(**use) for id, use in saved.get("uses", {}).items()})
        self._discovery = Discovery(household.id, household.billing.currency if household.billing.tariffs else None)
        self._announced = set[str](saved.get("announced", ()))
        self._announcement: Announcement | None = None
        self._library = Library()
        self._labels: dict[str, str] = {}
        self._power_w: dict[str, int] = {}
        self._power_s = -math.inf
        self._energy_interval = self._cost_interval = math.nan
        self._troubled_since_s = math.inf

    def snapshot(self) -> SavedState:
        """`announced` is what Home Assistant may know of. An appliance that has left stays until it has heard so."""
        is_known = self._announcement and self._publisher.known_announcement is self._announcement
        if is_known and self._announced - set(self._labels):
            self._announced = set(self._labels)
            self.announce(self._library)
        return {"announced": sorted(self._announced), "uses": {id: asdict(use) for id, use in self._uses.open.items()}}

    def announce(self, library: Library) -> None:
        """A load gets entities once it has a name, since their ids are made from it. Those that exist stay."""
        names = dict.fromkeys(self._household.metered)
        for device in library.appliances:
            if device.name or not device.discovered or device.id in self._announced:
                names[device.id] = device.name
        self._library = library
        self._labels = {id: shown_name(id, name) for id, name in names.items()}
        devices = {device.id: device for device in library.appliances}
        metered = self._household.metered
        self._uses.follow(
            {id: UsePattern.of(name, devices.get(id), id in metered) for id, name in self._labels.items()}
        )
        self._announced |= set(names)
        self._announcement = self._discovery.announcement(self._labels, sorted(self._announced - set(names)))
        self._publisher.announce(self._announcement)
        self._energy_interval = self._cost_interval = math.nan

    def take(self, records: Records) -> None:
        if len(records.live) and self._announcement:
            for id, use in self._uses.feed(records.live, records.live_events):
                self._post_finished(id, use)
            self._publisher.retain("sensors/running", {"running": self._uses.running()})

    def publish_power(self, time_s: float, watts: Mapping[str, float], switched: bool) -> None:
        """All at once, so that the house is always the grid plus solar."""
        power_w = {id: round(watts[id]) for id in (*LABELS, *self._labels) if id in watts}
        waited_s = abs(time_s - self._power_s)
        is_new = power_w.keys() != self._power_w.keys()
        if switched or is_new or waited_s >= POWER_EVERY_S or (waited_s >= MOVE_EVERY_S and self._has_moved(power_w)):
            self._power_w = power_w
            self._power_s = time_s
            self._publisher.retain("sensors/power", power_w)

    def publish_totals(self, saved_kwh: Mapping[str, float], time_s: float) -> None:
        if (interval := (time_s + EARLY_S) // ENERGY_EVERY_S) != self._energy_interval:
            self._energy_interval = interval
            totals_kwh = {id: round(saved_kwh[id], 3) for id in (*LABELS, *self._labels) if id in saved_kwh}
            self._publisher.retain("sensors/energy", totals_kwh)
        if self._household.billing.tariffs and (interval := (time_s + EARLY_S) // COST_EVERY_S) != self._cost_interval:
            self._cost_interval = interval
            self._publish_cost(time_s)

    def publish_problems(self, problems: list[str], monotonic_s: float) -> None:
        self._troubled_since_s = min(self._troubled_since_s, monotonic_s) if problems else math.inf
        lasting = monotonic_s - self._troubled_since_s >= LASTING_S
        self._publisher.retain("sensors/problems", {"problems": problems if lasting else []})

    def _has_moved(self, power_w: Mapping[str, int]) -> bool:
        return any(abs(power_w[id] - told_w) > max(MOVE_W, MOVE_SHARE * told_w) for id, told_w in self._power_w.items())

    def _post_finished(self, id: str, use: LiveUse) -> None:
        finished = {
            "device": id,
            "name": self._labels[id],
            "start": round(use.start_s, 3),
            "end": round(use.end_s, 3),
            "kwh": round(sum(use.kwh), 3),
            "cost": self._cost_of(use),
            "currency": self._household.billing.currency,
        }
        self._store.post("mqtt", "event", use.end_s, [outbox_line("finished", finished)])

    def _cost_of(self, use: LiveUse) -> float | None:
        with suppress(InputError), self._household.read_ledger(self._library) as ledger:  # the store reports its faults
            since_s = use.start_s // QUARTER_S * QUARTER_S
            priced = ledger.priced(since_s, since_s + len(use.kwh) * QUARTER_S)
            if priced.has_tariff.any():
                return round(float(priced.cost_per_kwh @ use.kwh), 4)
        return None

    def _publish_cost(self, time_s: float) -> None:
        with suppress(InputError), self._household.read_ledger(self._library) as ledger:  # the store reports its faults
            span = ledger.span("billing", time_s)
            period = next(ledger.periods("billing", span.start_s, span.end_s), None)
            if period and (cost := period.cost):
                so_far = {
                    "since": datetime.fromtimestamp(span.start_s, UTC).isoformat(),
                    "bill": round(cost.bill, 2),
                    "parts": {id: round(cost.parts.get(id, 0.0), 2) for id in self._labels},
                }
                self._publisher.retain("sensors/cost", so_far)
