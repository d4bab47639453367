"""Which result goes where, and when.

To `publish` is to send to the broker at once. To `post` is to put in the outbox, from where it is delivered once saved.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from edged.app.config import Config
from edged.app.daemon.delivery import Delivery, SendParcels
from edged.app.daemon.plug_totals import PlugTotals
from edged.app.daemon.sensors import Sensors
from edged.io.sinks.influx import InfluxWriter
from edged.io.sinks.lines import Points, line, points_of
from edged.io.sinks.mqtt import OFFLINE, ONLINE, Publisher, outbox_line
from edged.io.store.outbox import PointKind, Sink
from edged.io.store.state import SavedState
from edged.io.store.store import Store
from edged.ledger import EXPORT, HOUSE, IMPORT, SOLAR, Cycle, Period
from edged.ledger.habits.remarks import Note
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED, Estimates, Event
from edged.nilm.devices.library import Library
from edged.pipeline import Records

POWER_EVERY_S = 5.0
RESTART_S = 120.0  # a node that reported this recently is taken to be reporting still
FIRST_READING_S = 30.0  # for so long after the start


class Watts(NamedTuple):
    """Rounded as they are published."""

    time_s: float
    by_name: dict[str, float]

    @classmethod
    def rounded(cls, time_s: float, by_name: Mapping[str, float]) -> "Watts":
        return cls(round(time_s, 3), {name: round(watts, 1) for name, watts in by_name.items()})

    @property
    def payload(self) -> dict[str, float]:
        return {"time": self.time_s} | self.by_name


class Outputs:
    def __init__(self, config: Config, store: Store, wake: Callable[[], None], saved: SavedState) -> None:
        self.power: Watts | None = None  # the latest live estimate
        self.supply = Watts(0.0, {})  # import, export and solar at that time
        self.power_due_s = math.inf  # on the monotonic clock; never, while there is no power to publish
        self._config = config
        self._store = store
        self._home = config.home.id
        self._publisher = Publisher(config.mqtt, self._home) if config.mqtt else None
        senders: dict[Sink, SendParcels] = {"mqtt": self._publisher.deliver} if self._publisher else {}
        if config.influxdb:
            senders["influxdb"] = InfluxWriter(config.influxdb).deliver
        self.deliveries = {sink: Delivery(sink, deliver, store, wake) for sink, deliver in senders.items()}
        self._points: dict[PointKind, Points] = {}
        self._switched_s = math.inf  # the time of the first live event since power was published
        self._unestimated = Frames.join([])  # measured, but still within the lookahead
        self._plug_totals = PlugTotals(config.metered)
        self._appliances: list[str] = []
        self._trusted_until_s = -math.inf  # until then the input counts as online, even with no estimate
        self.sensors = Sensors(config.household, self._publisher, store, saved) if self._publisher else None

    def start(self, monotonic_s: float, silent_s: float) -> None:
        """`silent_s` is the time since the last reading. A mere restart leaves the input online."""
        if 0 <= silent_s < RESTART_S:
            self._trusted_until_s = monotonic_s + FIRST_READING_S
        if self._publisher:
            self._publisher.retain("input", ONLINE if monotonic_s < self._trusted_until_s else OFFLINE)
            self._publisher.start()

    def stop(self) -> None:
        if self._publisher:
            self._publisher.stop()

    def problems(self) -> dict[Sink, str]:
        problems = {sink: delivery.problem for sink, delivery in self.deliveries.items()}
        if self._publisher and self._publisher.problem:
            problems["mqtt"] = self._publisher.problem
        return problems

    def snapshot(self) -> SavedState:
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
                self._publisher.publish("event", _event_payload(event, settled=False))
            for event in records.events:
                self.post_message("event", _event_payload(event, settled=True), event.time_s, "event")

    def post_period(self, period: Period) -> None:
        self.post_message(period.kind, asdict(period), period.start_s)

    def post_cycle(self, cycle: Cycle) -> None:
        times = {"start": round(cycle.start_s, 3), "end": round(cycle.end_s or cycle.start_s, 3)}
        amounts = {"kwh": round(cycle.kwh, 6), "cost": cycle.cost and round(cycle.cost, 5)}
        self.post_message("cycle", {"device": cycle.device} | times | amounts, cycle.start_s)

    def post_note(self, note: Note, name: str) -> None:
        payload = {
            "time": round(note.time_s, 3),
            "device": note.device,
            "note": note.kind,
            "text": note.text(name),
            "since": round(note.since_s, 3),
            "usual_s": round(note.usual_s),
        }
        self.post_message("event", payload, note.time_s, "event")

    def add_point(self, measurement: str, kind: PointKind, fields: Mapping[str, float | None], time_s: float) -> None:
        """One point about the whole home, for InfluxDB."""
        if self._config.influxdb and fields:
            self._gather(Points(kind, time_s, [line(measurement, [("home", self._home)], fields, time_s)]))

    def post_message(self, topic: str, payload: dict[str, Any], time_s: float, kind: PointKind = "total") -> None:
        if self._publisher:
            self._store.post("mqtt", kind, time_s, [outbox_line(topic, payload)])

    def publish_power(self, monotonic_s: float, live: bool) -> None:
        if not live:
            self.power = None
            self.power_due_s = math.inf
        if not self._publisher:
            return
        if self.power:
            switched = self.power.time_s >= round(self._switched_s, 3)
            is_first = self.power_due_s == math.inf
            if switched or is_first or monotonic_s >= self.power_due_s:
                self._publisher.publish("power", self.power.payload)
                self._publisher.publish("supply", self.supply.payload)
                self.power_due_s = monotonic_s + POWER_EVERY_S
            if switched:
                self._switched_s = math.inf
            if self.sensors:
                self.sensors.publish_power(self.power.time_s, self.power.by_name | self.supply.by_name, switched)
            self._trusted_until_s = -math.inf
        elif live and monotonic_s < self._trusted_until_s:  # readings have begun, and the first estimate is coming
            self._trusted_until_s = monotonic_s + FIRST_READING_S
        self._publisher.retain("input", ONLINE if self.power or monotonic_s < self._trusted_until_s else OFFLINE)

    def post_points(self) -> None:
        """Make parcels of the points since the last commit: one of each kind, since they compress best together."""
        for points in self._points.values():
            self._store.post("influxdb", *points)
        self._points = {}

    def publish_energy(self, saved_kwh: Mapping[str, float], time_s: float) -> None:
        if self._publisher and self.sensors:
            totals_kwh = dict.fromkeys((*saved_kwh, *self._appliances, ALWAYS_ON, UNEXPLAINED), 0.0)
            totals_kwh |= {**saved_kwh, **self._plug_totals.up_to_date(saved_kwh)}
            self._publisher.retain("energy", {name: round(kwh, 6) for name, kwh in totals_kwh.items()})
            self.sensors.publish_totals(totals_kwh, time_s)

    def publish_problems(self, problems: list[str], monotonic_s: float) -> None:
        if self.sensors:
            self.sensors.publish_problems(problems, monotonic_s)

    def _gather(self, points: Points) -> None:
        self._points.setdefault(points.kind, points._replace(lines=[])).lines.extend(points.lines)

    def _note_supply(self, time_s: float) -> None:
        """Of the frame that the live estimate is of, so that the house is the grid plus solar."""
        frames = self._unestimated
        if count := int(frames.time_s.searchsorted(time_s, "right")):
            grid_w = frames.grid_w.item(count - 1)
            supply_w = {IMPORT: max(0.0, grid_w), EXPORT: max(0.0, -grid_w), SOLAR: frames.solar_w.item(count - 1)}
            self.supply = Watts.rounded(time_s, supply_w)
            self._unestimated = frames[count:]

    def _note_live(self, live: Estimates) -> None:
        parts_w = dict(zip(live.parts, live.watts[:, -1].tolist(), strict=True))
        self.power = Watts.rounded(live.time_s.item(-1), {HOUSE: live.house_w.item(-1)} | parts_w)


def _event_payload(event: Event, settled: bool) -> dict[str, Any]:
    return {
        "time": round(event.time_s, 3),
        "device": event.device,
        "mode": event.mode,
        "power_w": round(event.power_w, 1),
        "confidence": round(event.confidence, 3),
        "settled": settled,
    }
