"""Reading published prices, from a CSV file or an MQTT message."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from edged.base.errors import InputError
from edged.ledger.calendar import QUARTER_S
from edged.ledger.prices import Prices

START, END, PRICE, EXPORT = "start", "end", "price_per_kwh", "export_per_kwh"
MOST_BYTES = 20_000_000  # ten years of quarter-hours
MOST_QUARTERS = 400_000
LONE_ROW_S = 1800  # how long a price holds when nothing says so
PRESENT_PRICE_S = 3600  # a price that is sent as it changes holds for so long, or until the next
LONGEST_SPACING_S = 25 * 3600
LATEST_S = 4e9
_STANDARD_TIME = re.compile(r"\d{4}-|\d{9}")  # ISO 8601, or Unix seconds


class _Row(NamedTuple):
    start_s: int
    end_s: int | None
    price_per_kwh: float | None
    export_per_kwh: float | None


def read_prices(path: Path, zone: tzinfo) -> Prices:
    """The file is read again only when it has changed."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if status.st_size > MOST_BYTES or not path.is_file():
        raise InputError(f"{path}: prices must be a plain file of at most {MOST_BYTES:,} bytes")
    if isinstance(prices := _read_once(path, zone, status.st_ino, status.st_size, status.st_ctime_ns), str):
        raise InputError(f"{path}: {prices}")
    return prices


def prices_of_message(payload: bytes, zone: tzinfo, time_s: float | None) -> Prices:
    """Rows as JSON objects, or the price at `time_s` as one number. A retained message has no such time."""
    try:
        content = json.loads(payload)
        if type(content) in (int, float):
            if time_s is None:
                return Prices()
            start_s = int(time_s // QUARTER_S * QUARTER_S)
            return _by_quarter([_Row(start_s, start_s + PRESENT_PRICE_S, _number(str(content)), None)])
        rows: list[_Row] = []
        for item in content if isinstance(content, list) else [content]:
            if not (isinstance(item, dict) and START in item and (PRICE in item or EXPORT in item)):
                raise ValueError(f"each row needs {START} and {PRICE}")
            rows.append(_row({key: str(cell) for key, cell in item.items() if cell is not None}, zone, rows))
        return _by_quarter(rows)
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"a message is neither a number nor JSON rows of {START} and {PRICE}") from error
    except ValueError as error:
        raise InputError(str(error)) from error


@lru_cache(maxsize=8)
def _read_once(path: Path, zone: tzinfo, *_stamp: int) -> Prices | str:
    """The prices, or what is wrong with them."""
    try:
        return _by_quarter(_rows_of_table(path.read_text("utf-8-sig"), zone))
    except OSError as error:
        return str(error.strerror)
    except UnicodeError:
        return "not UTF-8 text: save it as CSV UTF-8"
    except (ValueError, csv.Error) as error:
        return str(error)


def _rows_of_table(text: str, zone: tzinfo) -> list[_Row]:
    table = dict(_cells_by_line(text))
    if not all(_STANDARD_TIME.match(cells.get(START, "")) for cells in table.values()):
        _write_times_in_iso(table)
    rows: list[_Row] = []
    for line, cells in table.items():
        try:
            rows.append(_row(cells, zone, rows))
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from error
    return rows


def _cells_by_line(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header, by the names of its columns."""
    heading = next((line for line in text.splitlines() if START in line.lower() and "_per_kwh" in _name(line)), "")
    lines = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=heading.count), skipinitialspace=True)
    headers = (list(map(_name, line)) for line in lines)
    names = next((header for header in headers if START in header and {PRICE, EXPORT} & {*header}), [])
    if not names:
        raise ValueError(f"no line names the columns, as in {START},{PRICE}")
    for line in lines:
        cells = [cell.strip() for cell in line]
        if any(cells[len(names) :]) and not cells[0].startswith("#"):
            raise ValueError(f"line {lines.line_num}: more cells than columns: write decimals with a point")
        if any(cells) and not cells[0].startswith("#") and list(map(_name, cells)) != names:
            yield lines.line_num, dict(zip(names, cells, strict=False))


def _name(cell: str) -> str:
    return cell.strip().lower().replace(" ", "_")


def _write_times_in_iso(table: Mapping[int, dict[str, str]]) -> None:
    """A spreadsheet saves times in its own country's form."""
    from edged.io.recordings import times  # only then, since it is slow to load

    day_first = times.date_order(cells.get(START, "") for cells in table.values())
    if isinstance(day_first, str):
        line = next(line for line, cells in table.items() if day_first in cells.get(START, ""))
        raise ValueError(f"line {line}: {day_first} could be either of two days: write times as 2026-03-29T16:30")
    for cells in table.values():
        for name in cells.keys() & {START, END}:
            time_s, is_local = times.parse_stamp(cells[name], day_first)
            if times.is_stamp(cells[name]) and 0 < time_s < LATEST_S:
                cells[name] = datetime.fromtimestamp(time_s, UTC).replace(tzinfo=None if is_local else UTC).isoformat()


def _row(cells: Mapping[str, str], zone: tzinfo, earlier: Sequence[_Row]) -> _Row:
    start_s, repeat_s = _times_s(cells.get(START, ""), zone)
    if repeat_s > start_s and any(row.start_s == start_s for row in earlier[-8:]):
        start_s = repeat_s  # the hour that comes twice as the clocks go back
    end_s = None
    if cells.get(END):
        end_s = next((end_s for end_s in _times_s(cells[END], zone) if end_s > start_s), None)
        if end_s is None:
            raise ValueError(f"the end {cells[END]!r} is not after the start")
    return _Row(start_s, end_s, _number(cells.get(PRICE, "")), _number(cells.get(EXPORT, "")))


def _times_s(text: str, zone: tzinfo) -> tuple[int, int]:
    """The first and the second instant that it may mean."""
    try:
        if text.replace(".", "", 1).isdigit():
            times_s = [float(text)] * 2
        else:
            written = datetime.fromisoformat(text)
            times_s = [written.replace(tzinfo=written.tzinfo or zone, fold=fold).timestamp() for fold in (0, 1)]
    except ValueError:
        times_s = [math.inf]
    if not 1e8 < times_s[0] < LATEST_S:
        raise ValueError(f"{text[:40]!r} is no time: write it as 2026-03-29T16:30, or in Unix seconds")
    if times_s[0] % QUARTER_S:
        raise ValueError(f"{text!r} is not on a quarter-hour")
    return int(times_s[0]), int(times_s[1])


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-")) if text else None
    except ValueError:
        number = math.nan
    if number is not None and not abs(number) < 1e9:
        raise ValueError(f"{text[:40]!r} is no price: write a plain number, such as 0.245")
    return number


def _by_quarter(rows: Sequence[_Row]) -> Prices:
    """A row with no end lasts as long as its nearest neighbour is away, so a missing row leaves its time unpriced."""
    starts_s = sorted({row.start_s for row in rows})
    gaps_s = [math.inf, *(later - earlier for earlier, later in pairwise(starts_s)), math.inf]
    spacing_s = dict(zip(starts_s, map(min, pairwise(gaps_s)), strict=False))

    def end_s(row: _Row) -> int:
        own_s = spacing_s[row.start_s]
        return row.end_s or row.start_s + int(own_s if own_s <= LONGEST_SPACING_S else LONE_ROW_S)

    def quarters(row: _Row) -> Iterator[tuple[int, float | None, float | None]]:
        numbers = range(row.start_s // QUARTER_S, end_s(row) // QUARTER_S)
        return ((number, row.price_per_kwh, row.export_per_kwh) for number in numbers)

    if sum(end_s(row) - row.start_s for row in rows) > MOST_QUARTERS * QUARTER_S:
        raise ValueError(f"prices for more than the limit of {MOST_QUARTERS:,} quarter-hours")
    return Prices.of_rows(chain.from_iterable(map(quarters, rows)))
