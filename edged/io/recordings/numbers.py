"""Cells as numbers: decimal commas, grouped digits, units and the words for nothing."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.report import Report
from edged.io.recordings.units import UNITS, is_unit

MISSING = {"", "null", "none", "nan", "na", "n/a", "#n/a", "-", "--", "\u2013", "\u2014", "unavailable", "unknown"}
UNREADABLE = np.inf  # apart from NaN, which stands for a cell that is empty on purpose

_SPACING = re.compile(r"(?<=\d)['\u2019\s](?=\d{3}(?!\d))")
_BOOKKEEPERS_MINUS = re.compile(r"^\((\d.*)\)$|^(\d.*)-$")
_NUMBER = re.compile(r"([-+]?[.,]?\d[\d.,]*(?:e[-+]?\d+)?)\s*([a-z°]*)")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_OTHER = {".": ",", ",": "."}


class Numbers:
    """One file's numbers. Its decimal mark is the first that its cells prove."""

    def __init__(self, report: Report, separator: str, decimal: str | None = None) -> None:
        self._report, self.decimal = report, decimal
        self.prefers_points = separator in ", "

    def read(
        self,
        columns: Sequence[Sequence[str]],
        scales: Iterable[float],
        lines: Floats,
        units: Mapping[str, float] = UNITS,
    ) -> list[Floats]:
        if not self.decimal:
            self.decimal, doubtful = decimal_mark({cell for column in columns for cell in column})
            if not self.decimal and doubtful and not (self.prefers_points and "." in doubtful):
                row = min(next((n for n, cell in enumerate(c) if doubtful in cell), len(c) - 1) for c in columns)
                raise self._report.refusal(int(lines[row]), either_mark(doubtful))
        return [read_numbers(c, self.decimal or ".", scale, units) for c, scale in zip(columns, scales, strict=True)]


def either_mark(doubtful: str) -> str:
    return f"{doubtful} could have decimals or thousands; give --decimal . or --decimal ,"


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return _split(cell) is not None


def unit_in(cells: Iterable[str]) -> str:
    """That of the first number, if it has one."""
    return next(filter(None, map(_split, cells)), ("", ""))[1]


def decimal_mark(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark that the cells prove, and a cell such as 1,234 that could be read either way."""
    votes, doubtful = {".": 0, ",": 0}, None
    for digits, _ in filter(None, map(_split, cells)):
        if marks := [char for char in digits if char in votes]:
            if len(marks) == 1 and _GROUPED[marks[0]].fullmatch(digits):
                doubtful = doubtful or digits
            else:
                votes[_OTHER[marks[-1]] if marks.count(marks[-1]) > 1 else marks[-1]] += 1
    return (max(votes, key=votes.__getitem__) if any(votes.values()) else None), doubtful


def read_numbers(cells: Sequence[str], decimal: str, scale: float = 1.0, units: Mapping[str, float] = UNITS) -> Floats:
    """A cell's own unit takes the place of `scale`, and must be among the `units`."""
    if decimal == ".":
        try:
            return np.array([cell or "nan" for cell in cells], np.float64) * scale
        except ValueError:
            pass
    values = {cell: _read(cell, decimal, scale, units) for cell in set(cells)}
    return np.array([values[cell] for cell in cells], np.float64)


def _split(cell: str) -> tuple[str, str] | None:
    cell = unicodedata.normalize("NFKC", cell).strip().lower().replace("\u2212", "-")
    match = _NUMBER.fullmatch(_SPACING.sub("", _BOOKKEEPERS_MINUS.sub(r"-\1\2", cell)))
    return (match[1], match[2]) if match and (not match[2] or is_unit(match[2])) else None


def _read(cell: str, decimal: str, scale: float, units: Mapping[str, float]) -> float:
    if not (parts := _split(cell)):
        return np.nan if is_missing(cell) else UNREADABLE
    whole, _, fraction = parts[0].partition(decimal)
    if _GROUPED[_OTHER[decimal]].fullmatch(whole):
        whole = whole.replace(_OTHER[decimal], "")
    try:
        return float(f"{whole}.{fraction}" if fraction else whole) * (units[parts[1]] if parts[1] else scale)
    except (ValueError, KeyError):
        return UNREADABLE
