"""Green Button XML: an Atom feed of ESPI's reading types, meter readings and blocks of intervals."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import cast
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from edged.io.recordings.columns import EXPORT, GRID
from edged.io.recordings.intervals import Intervals, Register
from edged.io.recordings.report import Report
from edged.io.recordings.text import DAMAGE, read_text

WATT_HOURS, OF_EACH_INTERVAL = "72", "4"  # ESPI's codes for a unit, and for how values accumulate
_DIRECTIONS = {"1": (GRID, "import"), "19": (EXPORT, "export"), "4": (GRID, "net")}


@dataclass(frozen=True, slots=True)
class _ReadingType:
    direction: str | None  # None for gas, demand and all else that is not an interval's electrical energy
    wh_per_value: float


@dataclass(slots=True)
class _Series:
    """The blocks of one meter reading."""

    nearest_type: _ReadingType | None  # the one before it in the file, for a feed that has no links
    readings: list[tuple[float, float, float]] = field(default_factory=list)  # the start, the seconds and the value


def read_green_button(opening: str, report: Report) -> Intervals:
    if "<!DOCTYPE" in opening.upper() or "espi" not in opening.lower():
        raise report.refusal(1, "XML or HTML, but not Green Button; save the readings as CSV")
    types: dict[str, _ReadingType] = {}  # by address
    related: list[Sequence[str]] = []  # a meter reading links its blocks to their type
    series: dict[tuple[str, int], _Series] = {}
    latest = None
    try:
        for entry in _entries(report):
            links = defaultdict(list)
            for link in entry.iterfind("link"):
                links[link.get("rel")].append(link.get("href", "").rstrip("/"))
            own = "".join(links["self"][:1])
            if (kind := next(entry.iter("ReadingType"), None)) is not None:
                latest = types[own or str(len(types))] = _reading_type(kind)
            if next(entry.iter("MeterReading"), None) is not None:
                related.append([*links["related"], f"{own}/IntervalBlock"])
            if readings := list(map(_reading, entry.iter("IntervalReading"))):
                address = "".join(links["up"][:1]) or own.rpartition("/")[0]
                series.setdefault((address, 0 if address else len(types)), _Series(latest)).readings.extend(readings)
    except (ValueError, OverflowError) as error:
        raise report.refusal(1, f"not valid Green Button: {error}; download it again") from error
    found = []
    for (address, _), each in series.items():
        linked = [types[link] for links in related if address in links for link in links if link in types]
        if not (typed := next(iter(linked), each.nearest_type or (latest if len(types) == 1 else None))):
            raise report.refusal(
                1, "it does not say what the readings are (no ReadingType); download it again, or as CSV"
            )
        if typed.direction:
            readings_wh = [(1, start_s, span_s, value * typed.wh_per_value) for start_s, span_s, value in each.readings]
            found.append((typed.direction, readings_wh))
    return Intervals(_registers(found), "Green Button's intervals", report)


def _entries(report: Report) -> Iterator[Element]:
    """With no namespaces on their tags, which makes them several times quicker to search."""
    parser: XMLPullParser[Element] = XMLPullParser()
    try:
        for piece, _ in read_text(report):
            parser.feed(piece)
            for _, element in cast("Iterator[tuple[str, Element]]", parser.read_events()):
                element.tag = element.tag.rpartition("}")[2]
                if element.tag == "entry":
                    yield element
                    element.clear()
        parser.close()
    except ParseError as error:
        raise report.refusal(
            error.position[0], f"the XML is damaged or cut short ({error}); download it again"
        ) from error
    except DAMAGE as error:
        raise report.refusal(1, f"the compressed data is damaged ({error}); download it again") from error


def _reading_type(element: Element) -> _ReadingType:
    def code(name: str, usual: str) -> str:
        return (element.findtext(name) or "").strip() or usual

    is_energy = code("uom", "") == WATT_HOURS and code("accumulationBehaviour", "0") in ("0", OF_EACH_INTERVAL)
    direction = code("flowDirection", "1").replace("0", "1")
    wh_per_value = 10.0 ** int(code("powerOfTenMultiplier", "0"))
    return _ReadingType(direction if is_energy and direction in _DIRECTIONS else None, wh_per_value)


def _reading(element: Element) -> tuple[float, float, float]:
    texts = {part.tag: part.text for part in element.iter()}
    start, duration, value = texts.get("start"), texts.get("duration"), texts.get("value")
    if not (start and duration and value):
        raise ValueError("a reading lacks its start, duration or value")
    return float(start), float(duration), float(value)


def _registers(found: Sequence[tuple[str, list[tuple[int, float, float, float]]]]) -> list[Register]:
    """A feed may give the same energy again: by day or by bill, or as the net of its two directions."""
    spans_s = [median(span_s for _, _, span_s, _ in readings) for _, readings in found]
    finest = [
        (direction, readings)
        for (direction, readings), span_s in zip(found, spans_s, strict=True)
        if span_s == min(other_s for (other, _), other_s in zip(found, spans_s, strict=True) if other == direction)
    ]
    counts = Counter(direction for direction, _ in finest)
    unwanted = "4" if counts["1"] else "19" if counts["4"] else ""
    registers = []
    for number, (direction, readings) in enumerate((each for each in finest if each[0] != unwanted), 1):
        quantity, name = _DIRECTIONS[direction]
        is_one_home = max(counts.values()) == 1
        registers.append(Register(name if is_one_home else f"{name} {number}", quantity * is_one_home, readings))
    return registers
