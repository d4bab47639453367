"""A node's MQTT messages, regrouped into readings."""

import json
import re
from collections.abc import Mapping

from firmware_bridge.keys import canonical, in_our_units, sole
from firmware_bridge.layouts import Layouts
from firmware_bridge.lines import decode_line
from firmware_bridge.messages import Damage, Message, Reading, Remark, Values

MAX_PAYLOAD_BYTES = 8192
QUIET_S = 0.3  # a frame's keys come within milliseconds, but Wi-Fi can stall between them
ONE_FORM_S = 600.0  # while whole frames come, the same values key by key are left alone
SOLE_FIELDS = ("power", "apower", "ENERGY.Power", "temperature")  # as Zigbee2MQTT, Shelly and Tasmota name them
GONE = (b"unavailable", b"unknown", b"offline")  # the last value no longer holds
PRESENCE = ("LWT", "availability", "bridge/state", "online", "status")  # of Tasmota, Zigbee2MQTT, Shelly and ESPHome
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)  # JSON has no 01.840 or +5

Timed = tuple[float, Message]


def presence_topics(topic: str) -> set[str]:
    """Where the broker or a bridge may say that the publisher of this topic has gone: below it, or beside a parent."""
    levels = topic.split("/")
    return {"/".join([*levels[:depth], name]) for depth in range(1, len(levels) + 1) for name in PRESENCE} - {topic}


def is_offline(payload: bytes) -> bool:
    return bool(re.fullmatch(rb'\s*(offline|false|\{\s*"state"\s*:\s*"offline"\s*\})\s*', payload, re.IGNORECASE))


class Regrouper:
    """Takes whole frames on the node's topic, or one key each on the topics below it."""

    def __init__(self, layouts: Layouts, field: str | None = None) -> None:
        self._layouts, self._field = layouts, field
        self._open: dict[str, float] = {}
        self._expected: set[str] = set()
        self._complete = False  # a frame has closed, so `_expected` holds a whole one
        self._opened_s = self._last_key_s = self._last_whole_s = -float("inf")

    @property
    def waiting(self) -> bool:
        return bool(self._open)

    def feed(self, key: str, payload: bytes, at_s: float) -> list[Timed]:
        """`key` is the rest of the topic, and empty for the node's own."""
        if len(payload) > MAX_PAYLOAD_BYTES:
            return [(at_s, Damage(f"longer than {MAX_PAYLOAD_BYTES} bytes"))]
        if not key:
            message = self._whole(payload)
            if isinstance(message, Reading):
                self._open, self._last_whole_s = {}, at_s
            return [(at_s, message)]
        if not (key := self._named(key)) or at_s - self._last_whole_s < ONE_FORM_S:
            return []
        closed = self.expire(at_s)
        if key in self._open or canonical(key) == "seq":
            closed += self._close()
        try:
            number = float(payload)
        except ValueError:
            return [*closed, (at_s, Damage(f"{key} is no number"))]
        if not self._open:
            self._opened_s = at_s
        self._open[key], self._last_key_s = number, at_s
        return closed + self._close() if self._complete and self._open.keys() == self._expected else closed

    def expire(self, now_s: float) -> list[Timed]:
        """Close a frame that has gone quiet. Missing keys stay missing."""
        return self._close() if now_s - self._last_key_s >= QUIET_S else []

    def _close(self) -> list[Timed]:
        sent, self._open = self._open, {}
        if not sent:
            return []
        self._expected |= sent.keys()
        self._complete = True
        return [(self._opened_s, Reading(self._scaled(sent)))]

    def _named(self, key: str) -> str:
        """emonHub numbers the values that have no names."""
        if self._layouts.columns and key in (numbered := self._numbered()):
            return key if canonical(numbered[key][0]) else ""
        return key if canonical(key) else ""

    def _numbered(self) -> dict[str, tuple[str, int]]:
        layout = self._layouts.columns[0]
        return {str(n): column for n, column in enumerate(zip(layout.keys, layout.divisors, strict=True), 1)}

    def _scaled(self, sent: Mapping[str, float]) -> Values:
        numbered = self._numbered() if self._layouts.columns else {}
        columns = (numbered.get(key, (key, 1)) for key in sent)
        return in_our_units((key, number / by) for (key, by), number in zip(columns, sent.values(), strict=True))

    def _whole(self, payload: bytes) -> Message:
        if payload.strip().lower() in GONE:
            return Reading({})
        try:
            content = json.loads(payload, parse_int=float)
        except (ValueError, RecursionError):
            if not _NUMBER.fullmatch(content := payload.decode("latin-1")):
                return self._line(payload)
        if not isinstance(content, dict):
            return Reading(values) if (values := _sole_values(content)) else Remark("a message that is no number")
        named = self._scaled({key: number for key, given in content.items() if (number := _number(given)) is not None})
        if not self._field and any(name.endswith(("_w", "_va")) for name in named):
            return Reading(named)
        paths = [self._field] if self._field else SOLE_FIELDS
        values = next(filter(None, (_sole_values(_dig(content, path)) for path in paths)), {})
        if not self._field and "t1_c" in named and values in ({}, {sole(1): named["t1_c"]}):
            return Reading(named)
        return Reading(values) if values else Remark(f"JSON with no number at {' or '.join(paths)}; set `field`")

    def _line(self, payload: bytes) -> Message:
        # emonHub's `values` form ends with the signal strength if there is one.
        counts = {len(layout.keys) for layout in self._layouts.columns}
        if payload.count(b",") in counts and b":" not in payload:
            payload = payload.rpartition(b",")[0]
        return decode_line(payload, self._layouts)


def _number(given: object) -> float | None:
    return float(given) if isinstance(given, float) or (isinstance(given, str) and _NUMBER.fullmatch(given)) else None


def _sole_values(given: object) -> Values:
    """One number, or a list with one for each outlet or phase."""
    numbers = enumerate(map(_number, given if isinstance(given, list) else [given]), 1)
    return in_our_units((sole(outlet), number) for outlet, number in numbers if number is not None)


def _dig(content: object, path: str) -> object:
    for key in path.split("."):
        content = content.get(key) if isinstance(content, dict) else None
    return content
