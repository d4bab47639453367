"""Which result goes where, and when."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from edged.app.config import Config
from edged.app.daemon.delivery import Delivery, SendParcels
from edged.app.daemon.plug_totals import PlugTotals
from edged.app.daemon.sensors import Sensors
from edged.io.sinks.influx import InfluxWriter
from edged.io.sinks.lines import Points, line, points_of
from edged.io.sinks.mqtt import OFFLINE, ONLINE, Publisher, letter
from edged.io.store.outbox import PointKind, Sink
from edged.io.store.store import Store
from edged.ledger import EXPORT, HOUSE, IMPORT, SOLAR, Cycle, Period
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED, Estimates, Event
from edged.nilm.devices.library import Library
from edged.pipeline import Records

POWER_EVERY_S = 5.0
RESTART_S = 120.0  # a node that reported this recently is taken to be reporting still
FIRST_READING_S = 30.0  # for so long after the start


class Outputs:
    def __init__(self, config: Config, store: Store, wake: Callable[[], None], saved: Mapping[str, Any]) -> None:
        self.power: dict[str, float] = {}  # the latest live estimate, as it is published
        self.tell_at_s = math.inf  # when power is next due; never, while there is none to tell
        self._config, self._store, self._home = config, store, config.home.id
        self._publisher = Publisher(config.mqtt, self._home) if config.mqtt else None
        senders: dict[Sink, SendParcels] = {"mqtt": self._publisher.deliver} if self._publisher else {}
        if config.influxdb:
            senders["influxdb"] = InfluxWriter(config.influxdb).deliver
        self.deliveries = {sink: Delivery(sink, deliver, store, wake) for sink, deliver in senders.items()}
        self.supply: dict[str, float] = {}
        self._points: dict[PointKind, Points] = {}
        self._switched_s = math.inf
        self._unestimated = Frames.join([])  # measured, but still within the lookahead
        self._plug_totals = PlugTotals(config.metered)
        self._appliances: list[str] = []
        self._trusted_until_s = -math.inf
        self.sensors = Sensors(config.household, self._publisher, store, saved) if self._publisher else None

    def start(self, monotonic_s: float, silent_s: float) -> None:
        """`silent_s` is the time since the last reading. A mere restart leaves the input online."""
        if 0 <= silent_s < RESTART_S:
            self._trusted_until_s = monotonic_s + FIRST_READING_S
        if self._publisher:
            self._publisher.declare("input", ONLINE if monotonic_s < self._trusted_until_s else OFFLINE)
            self._publisher.start()

    def stop(self) -> None:
        if self._publisher:
            self._publisher.stop()

    def problems(self) -> dict[Sink, str]:
        problems = {sink: delivery.problem for sink, delivery in self.deliveries.items()}
        return problems | {"mqtt": self._publisher.problem or problems["mqtt"]} if self._publisher else problems

    def snapshot(self) -> dict[str, Any]:
        return self.sensors.snapshot() if self.sensors else {}

    def announce(self, library: Library) -> None:
        self._appliances = sorted({*self._config.metered, *(device.id for device in library.appliances)})
        if self.sensors:
            self.sensors.announce(library)

    def take(self, records: Records) -> None:
        if len(records.frames):
            earlier = self._unestimated[self._unestimated.time_s < records.frames.time_s[0]]  # a clock may go back
            self._unestimated = Frames.join([earlier, records.frames])
        if len(records.live):
            self._note_live(records.live)
            self._note_supply(records.live.time_s.item(-1))
        self._plug_totals.take(records.live, records.settled)
        if self.sensors:
            self.sensors.take(records)
        if self._config.influxdb:
            for points in points_of(self._home, records):
                self._gather(points)
        if self._publisher:
            for event in records.live_events:
                self._switched_s = min(self._switched_s, event.time_s)
                self._publisher.tell("event", _event_payload(event, settled=False))
            for event in records.events:
                self._store.post("mqtt", "event", event.time_s, [letter("event", _event_payload(event, settled=True))])

    def tell_period(self, period: Period) -> None:
        self.share(period.kind, period.to_dict(), period.start_s)

    def tell_cycle(self, cycle: Cycle) -> None:
        times = {"start": round(cycle.start_s, 3), "end": round(cycle.end_s or cycle.start_s, 3)}
        amounts = {"kwh": round(cycle.kwh, 6), "cost": cycle.cost and round(cycle.cost, 5)}
        self.share("cycle", {"device": cycle.device} | times | amounts, cycle.start_s)

    def report(self, measurement: str, kind: PointKind, fields: Mapping[str, float | None], time_s: float) -> None:
        """One point about the whole home."""
        if self._config.influxdb and fields:
            self._gather(Points(kind, time_s, [line(measurement, [("home", self._home)], fields, time_s)]))

    def share(self, topic: str, payload: dict[str, Any], time_s: float) -> None:
        if self._publisher:
            self._store.post("mqtt", "total", time_s, [letter(topic, payload)])

    def tell_power(self, monotonic_s: float, live: bool) -> None:
        if not live:
            self.power, self.tell_at_s = {}, math.inf
        if not self._publisher:
            return
        if self.power:
            switched = self.power["time"] >= round(self._switched_s, 3)
            if switched or not monotonic_s < self.tell_at_s < math.inf:
                self._publisher.tell("power", self.power)
                self._publisher.tell("supply", self.supply)
                self.tell_at_s = monotonic_s + POWER_EVERY_S
            if switched:
                self._switched_s = math.inf
            if self.sensors:
                self.sensors.tell_power(self.power | self.supply, switched)
            self._trusted_until_s = -math.inf
        elif live and monotonic_s < self._trusted_until_s:  # readings have begun, and the first estimate is coming
            self._trusted_until_s = monotonic_s + FIRST_READING_S
        self._publisher.declare("input", ONLINE if self.power or monotonic_s < self._trusted_until_s else OFFLINE)

    def seal(self) -> None:
        """Make parcels of the points since the last commit: one of each kind, since they compress best together."""
        for points in self._points.values():
            self._store.post("influxdb", *points)
        self._points = {}

    def tell_energy(self, saved_kwh: Mapping[str, float], time_s: float) -> None:
        if self._publisher and self.sensors:
            totals_kwh = dict.fromkeys((*saved_kwh, *self._appliances, ALWAYS_ON, UNEXPLAINED), 0.0)
            totals_kwh |= {**saved_kwh, **self._plug_totals.up_to_date(saved_kwh)}
            self._publisher.declare("energy", {name: round(kwh, 6) for name, kwh in totals_kwh.items()})
            self.sensors.tell_totals(totals_kwh, time_s)

    def tell_problems(self, problems: list[str], monotonic_s: float) -> None:
        if self.sensors:
            self.sensors.tell_problems(problems, monotonic_s)

    def _gather(self, points: Points) -> None:
        self._points.setdefault(points.kind, points._replace(lines=[])).lines.extend(points.lines)

    def _note_supply(self, time_s: float) -> None:
        """Of the frame that the live estimate is of, so that the house is the grid plus solar."""
        frames = self._unestimated
        if count := int(frames.time_s.searchsorted(time_s, "right")):
            grid_w = frames.grid_w.item(count - 1)
            supply_w = {IMPORT: max(0.0, grid_w), EXPORT: max(0.0, -grid_w), SOLAR: frames.solar_w.item(count - 1)}
            self.supply = {"time": round(time_s, 3)} | {name: round(w, 1) for name, w in supply_w.items()}
            self._unestimated = frames[count:]

    def _note_live(self, live: Estimates) -> None:
        watts = zip((HOUSE, *live.parts), (float(live.house_w[-1]), *live.watts[:, -1].tolist()), strict=True)
        self.power = {"time": round(float(live.time_s[-1]), 3)} | {name: round(w, 1) for name, w in watts}


def _event_payload(event: Event, settled: bool) -> dict[str, Any]:
    return {
        "time": round(event.time_s, 3),
        "device": event.device,
        "mode": event.mode,
        "power_w": round(event.power_w, 1),
        "confidence": round(event.confidence, 3),
        "settled": settled,
    }
