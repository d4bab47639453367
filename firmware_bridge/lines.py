"""A node's serial output: bytes in, messages out."""

import binascii
import re
from collections.abc import Collection

from firmware_bridge.keys import canonical, in_our_units, is_taken_as_sent
from firmware_bridge.layouts import Layouts, stock_radio
from firmware_bridge.messages import Damage, Message, Reading, Remark, Values

MAX_LINE_BYTES = 1024  # twelve clamps with currents need half of it

_NUMBER = r"(?:-?\d{1,10}(?:\.\d{1,17})?|-?nan|-?inf|ovf)"
_PAIRS = re.compile(rf"[A-Za-z]\w*:{_NUMBER}(?:,[A-Za-z]\w*:{_NUMBER})*")
_MODEST_NUMBER = r"-?[0-9]{1,9}(?:\.[0-9]{1,6})?"
_KEY_AND_NUMBER = re.compile(rf'(\w+)("?: *){_NUMBER}')
_START = re.compile(r"(?:MSG|ct1|power1):[^,]+,|Vrms:[^,]+,I1:")  # any other line has lost its beginning
_JSON = re.compile(rf'\{{ *"\w+": *{_NUMBER}(?:, *"\w+": *{_NUMBER})* *\}}')
_COLUMNS = re.compile(rf"({_NUMBER}(?:[ ,]+(?:Pulses=)?{_NUMBER})+)(?: +PLL is (?:un)?locked)?")
_RADIO = re.compile(r"OK(?: G\d+)? (\d{1,3})((?: \d{1,3})+)(?: \((-?\d{1,3})\))?")
_RADIO_HEX = re.compile(r"OKX(?: G[0-9A-F]{2})? ?([0-9A-F]{2})((?:[0-9A-F]{2})+)(?: \((-?\d{1,3})\))?")
_MEANT_AS_DATA = re.compile(r'[-{?,:.\d]|OKX? ?\d|(?:MSG|ct1):|.*(?::[-\d.]*,[\w"]|,\w+:)|[\w"]*:[-\d.]*\}?$')
_PRINTABLE = re.compile(rb"[ -~\t\r]*")
_PUNCTUATION = str.maketrans("", "", '{}" ')
_COME_AND_GO = ("t", "pf", "v2", "v3")  # left out while a sensor fails, no current flows or a phase is dead
_NOTHING_SAID = Layouts()


class Decoder:
    """Gives the same messages however the bytes are cut, and never keeps more than `MAX_LINE_BYTES` and one."""

    def __init__(self, layouts: Layouts = _NOTHING_SAID) -> None:
        self._layouts = layouts
        self._unfinished = b""

    @property
    def buffered_bytes(self) -> int:
        return len(self._unfinished)

    def feed(self, data: bytes) -> list[Message]:
        """A line is rejected as soon as it is too long, since its end may never come."""
        already_rejected = len(self._unfinished) > MAX_LINE_BYTES
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[: MAX_LINE_BYTES + 1]
        if len(rest) > MAX_LINE_BYTES:
            lines.append(rest)
        return [decode_line(line, self._layouts) for line in lines[already_rejected:]]


def lost_a_stretch(before: Values, now: Values) -> bool:
    """Whether a line is the one before with one stretch of keys cut out, which may have left a wrong number.

    Losing `00,E1:5` from `P1:1200,E1:5,pulse:0` leaves a line that is well formed.
    """
    if now.keys() >= before.keys() or now.get("seq", 1) <= before.get("seq", 0) or "node" in now:
        return False
    usual, keys = ([key for key in values if not key.startswith(_COME_AND_GO)] for values in (before, now))
    lost = len(usual) - len(keys)
    return lost > 0 and any(keys == usual[:at] + usual[at + lost :] for at in range(1 + ("seq" in now), len(usual)))


def checksum(text: str) -> int:
    """The CRC-16 (XMODEM) with which our firmware seals a line, after a star."""
    return binascii.crc_hqx(text.encode(), 0)


def needs_checksum(text: str) -> bool:
    return ",AC:" in text or (text.startswith("MSG:") and "*" in text)  # only our firmware says either


def has_right_checksum(text: str) -> bool:
    return text[-5:] == f"*{checksum(text[:-5]):04X}"


def pattern_like(text: str, names: Collection[str]) -> str | None:
    """For reading many lines at once: a pattern for those with the keys of this sound one, and modest numbers.

    It has a group for each of the names, which holds what `decode_line` would give if any checksum is right. There is
    no pattern where more than that is needed to decode them.
    """
    body, star, _ = text.partition("*")
    pieces = _KEY_AND_NUMBER.split(body)  # the text before a key, the key, its colon, and so on
    keys = pieces[1::3]
    groups = {canonical(key): index for index, key in enumerate(keys)}
    if len(body) > MAX_LINE_BYTES / 2 or not all(name in groups and is_taken_as_sent(name, keys) for name in names):
        return None
    pattern = ""
    for index, key in enumerate(keys):
        name = canonical(key)
        group = f"?P<{name}>" if name in names and groups[name] == index else "?:"
        pattern += re.escape("".join(pieces[3 * index : 3 * index + 3])) + f"({group}{_MODEST_NUMBER})"
    return pattern + re.escape(pieces[-1]) + r"\*[0-9A-F]{4}" * len(star)


def decode_line(line: bytes, layouts: Layouts = _NOTHING_SAID) -> Message:
    if len(line) > MAX_LINE_BYTES:
        return Damage(f"longer than {MAX_LINE_BYTES} bytes")
    if not _PRINTABLE.fullmatch(line := line.strip()):
        return Damage("not text: is the baud rate right?")
    text = line.decode()
    if needs_checksum(text):
        if not has_right_checksum(text):
            return Damage("wrong checksum")
        text = text[:-5]
    elif text.startswith("|Vrms:"):
        text = text[1:].replace(" ", "")
    if _PAIRS.fullmatch(text):
        return _pairs(text) if _START.match(text) else Damage("cut short")
    if _JSON.fullmatch(text):
        return _pairs(text.translate(_PUNCTUATION))
    if match := _RADIO.fullmatch(text):
        return _radio(int(match[1]), [int(byte) for byte in match[2].split()], match[3], layouts)
    if match := _RADIO_HEX.fullmatch(text):
        return _radio(int(match[1], 16), list(bytes.fromhex(match[2])), match[3], layouts)
    if match := _COLUMNS.fullmatch(text):
        return _columns(re.findall(_NUMBER, match[1]), layouts)
    if _MEANT_AS_DATA.match(text) and not text.startswith(("->", "--", "> ", "DBG:", "|")):
        return Damage("cut or garbled")
    return Remark(text)


def _pairs(text: str) -> Message:
    parts = text.replace(":ovf", ":nan").replace(":", ",").split(",")
    keys = parts[::2]
    if len(set(keys)) < len(keys) or (keys[0] == "MSG" and text.count("MSG:") > 1):
        return Damage("two lines joined")
    return Reading(in_our_units(zip(keys, map(float, parts[1::2]), strict=True)))


def _radio(node_id: int, payload: list[int], rssi_dbm: str | None, layouts: Layouts) -> Message:
    if max(payload) > 255:
        return Damage("a radio byte above 255")
    known = [layouts.radio[node_id]] if node_id in layouts.radio else stock_radio(node_id)
    if not known:
        return Remark(f"radio node {node_id} sent {len(payload)} bytes in no known layout")
    fitting = [layout for layout in known if layout.payload_bytes == len(payload)]
    if not fitting:
        return Damage(f"{len(payload)} bytes fit no layout of radio node {node_id}")
    layout = min(fitting, key=lambda layout: layout.oddness(bytes(payload))) if len(fitting) > 1 else fitting[0]
    signal = {"rssi_dbm": float(rssi_dbm)} if rssi_dbm and int(rssi_dbm) else {}
    return Reading({"node": node_id, **signal, **layout.unpack(bytes(payload))})


def _columns(numbers: list[str], layouts: Layouts) -> Message:
    for layout in layouts.columns:
        if len(layout.keys) == len(numbers):
            return Reading(layout.name([float(number.replace("ovf", "nan")) for number in numbers]))
    return Damage(f"{len(numbers)} unnamed values, which the node's `columns` setting does not describe")
