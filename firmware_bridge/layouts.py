"""Formats that do not name their values: space-separated columns, and radio payloads."""

import math
import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Self

from firmware_bridge.keys import canonical, in_our_units
from firmware_bridge.messages import Values

SKIPPED = "_"
WHITENING = 0x55
MAX_PAYLOAD_BYTES = 66  # the radio's own limit
SAME_MAINS, STRAY_V = 0.25, 2.0  # how far phases may differ, and what an input picks up with nothing on it
COUNTED_W = 2000  # power times frames since the start, by which a counter must have left 0
MAX_COLUMNS = 200  # twelve clamps with all their quantities need 80


@dataclass(frozen=True, slots=True)
class MessageLayout:
    keys: tuple[str, ...]
    divisors: tuple[int, ...]
    codes: str = ""  # of a radio payload, as `struct` spells them
    whitened: bool | None = False  # None where builds of the same firmware differ

    @classmethod
    def parse(cls, columns: str, codes: str = "", whitened: bool | None = False) -> Self:
        """From text such as `MSG Vrms/100 P1..4 _`: keys, ranges of keys, divisors, and columns to skip."""
        keys: list[str] = []
        divisors: list[int] = []
        for column in columns.split():
            match = re.fullmatch(r"(\w+?)(?:(\d\d?)\.\.(\d\d?))?(?:/([1-9]\d{0,5}))?", column, re.ASCII)
            if not match:
                raise ValueError(f"{column!r} is no column: write one such as P1, P1..4, Vrms/100 or _")
            stem, first, last, divisor = match.groups()
            for key in [f"{stem}{n}" for n in range(int(first), int(last) + 1)] if first else [stem]:
                if key != SKIPPED and not canonical(key):
                    raise ValueError(f"{key} is no known key: use one such as P1, I1, E1, T1 or Vrms, or _ to skip it")
                keys.append(key)
                divisors.append(int(divisor or 1))
        if len(keys) > MAX_COLUMNS:
            raise ValueError(f"more columns than the limit of {MAX_COLUMNS}")
        if codes and _count_values(codes) != len(keys):
            raise ValueError(f"the codes hold {_count_values(codes)} values, but there are {len(keys)} columns")
        return cls(tuple(keys), tuple(divisors), codes and f"<{codes}", whitened)

    def name(self, numbers: Sequence[float]) -> Values:
        return in_our_units(zip(self.keys, map(float.__truediv__, map(float, numbers), self.divisors), strict=True))

    def unpack(self, payload: bytes) -> Values:
        # Where it may be either, the payload begins with a 32-bit counter whose top byte is 0 for five years.
        if self.whitened or (self.whitened is None and payload[3] & 0x40):
            payload = bytes(byte ^ WHITENING for byte in payload)
        return self.name(struct.unpack(self.codes, payload))

    def oddness(self, payload: bytes) -> float:
        """How ill the payload reads in this layout. The wrong one takes powers for voltages, and shifts the rest."""
        pairs = zip(self.keys, struct.unpack(self.codes, payload), self.divisors, strict=True)
        values = {canonical(key): number / divisor for key, number, divisor in pairs}
        oddness = 0.0
        for volts in filter(None, (values.get("v2_v"), values.get("v3_v"))):
            if abs(volts - values["v1_v"]) > SAME_MAINS * values["v1_v"]:
                oddness += 0.25 if 0 < volts < STRAY_V else math.inf
        counted = (n for n in range(1, 7) if abs(values[f"p{n}_w"]) * values["seq"] > COUNTED_W)
        return oddness + sum(values[f"e{clamp}_wh"] == 0 for clamp in counted)

    @property
    def payload_bytes(self) -> int:
        return struct.calcsize(self.codes)


def _count_values(codes: str) -> int:
    if not re.fullmatch(r"(\d{0,2}[bBhHiIlLf])+", codes) or struct.calcsize(f"<{codes}") > MAX_PAYLOAD_BYTES:
        raise ValueError(f"{codes!r} is no payload: use b, B, h, H, l, L and f, for {MAX_PAYLOAD_BYTES} bytes at most")
    return len(struct.unpack(f"<{codes}", bytes(struct.calcsize(f"<{codes}"))))


_PLL = "Vrms I1..4 P1..4 F pf1..4"
COLUMNS = {
    "emonlib": ["P1 S1 Vrms I1 pf1"],
    "emonlib_current": ["S1 I1"],
    "three_phase": [f"{_PLL} T1 pulse", f"{_PLL} pulse", "node P1..4 Vrms/100 T1..6/100 pulse"],
}
"""Stock sketches that print columns, by the name that the settings use. The count of values picks the variant."""

_TX4 = "P1..6 E1..6"
_RADIO = [
    ([5], "10hL", "P1..2 power1pluspower2 vrms/100 T1..6/10 pulse"),  # emonPi
    ([5], "L10h2L2l", "MSG P1..2 power1pluspower2 Vrms/100 T1..6/100 pulse1..2 E1..2"),  # emonPi, continuous
    ([6], "5h", "P1..4 Vrms/100"),  # emonTx Shield
    ([7, 8, 9, 10], "11hL", "P1..4 vrms/100 T1..6/10 pulse"),  # emonTx3
    ([11, 12, 13, 14], "11hL", "P1..4 Vrms/100 T1..6/100 pulse"),  # emonTx3, three phases
    ([15, 16], "L5h4l3hL", "MSG Vrms/100 P1..4 E1..4 T1..3/100 pulse"),  # emonTx3, continuous
    ([17, 18], "L7h6l3hL", f"MSG Vrms/100 {_TX4} T1..3/100 pulse"),  # emonTx4
    ([17, 18], "L9h6l", f"MSG V1..3/100 {_TX4}"),  # emonTx6
    ([19, 20], "L9h6l", "MSG V1..3/100 P7..12 E7..12"),  # its clamps 7 to 12, on its id plus 2
    ([18, 19], "L8h3L", "MSG T1..8/100 pulse1..3"),  # emonTx6's second packet
    ([18, 19], "L8h3Lh", "MSG T1..8/100 pulse1..3 _"),
    ([19, 20, 21, 22], "4h", "T1..2/10 humidity/10 battery/10"),  # emonTH
    ([23, 24, 25, 26], "4hL", "T1..2/10 humidity/10 battery/10 pulse"),  # emonTH2
    ([17, 18, 27, 28], "L7h6lL", f"MSG V1/100 {_TX4} pulse"),  # emonTx4 and 5; as long as an emonTx6's
    ([17, 18, 27, 28], "L9h6lL", f"MSG V1..3/100 {_TX4} pulse"),
    ([28], "L9h6lLH", f"MSG V1..3/100 {_TX4} pulse analog"),  # twelve clamps, in two packets
    ([29], "L8h6l2L", "MSG V2..3/100 P7..12 E7..12 pulse1..2"),
]
_SOMETIMES_WHITENED = (15, 16)


@cache
def stock_radio(node_id: int) -> list[MessageLayout]:
    """An id alone does not identify a layout: the payload's length picks among these, and then how it reads."""
    whitened = None if node_id in _SOMETIMES_WHITENED else False
    return [MessageLayout.parse(columns, codes, whitened) for ids, codes, columns in _RADIO if node_id in ids]


@dataclass(frozen=True, slots=True)
class Layouts:
    """What the owner has said about the lines of one port or topic."""

    columns: Sequence[MessageLayout] = ()
    radio: Mapping[int, MessageLayout] = field(default_factory=dict)  # by node id, in place of the stock layouts


def columns_named(text: str) -> list[MessageLayout]:
    """A stock sketch's columns by its name, or else the columns that the text lists."""
    return [MessageLayout.parse(columns) for columns in COLUMNS.get(text, [text])]
