"""Tables as CSV. A breakdown has some 200 numbers a home, so they are looked up rather than formatted."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edged.base.arrays import Floats
from edged.base.errors import InputError
from edged.base.files import replacing
from edged.gemello.breakdown import Breakdown
from edged.gemello.homes import MOST_KWH, by_month

FINE_KWH = 1000  # below this there are two decimals, and from here none
LIST_MARK = "|"

_FORMULA = re.compile(r"[=+@\t\r]|-(?!\d+$)")
_SPECIAL = re.compile(r'[,"\r\n]')


def refuse_to_overwrite(out: Path | None, *inputs: Path | None) -> None:
    """Called before the work, so that a mistake in the output's name costs neither a file nor a wait."""
    if out and out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out}: the output would overwrite an input; give --out another name")
    if out and not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")


def write_rows(path: Path, rows: Iterable[Iterable[str | float]]) -> None:
    lines = (",".join(_text(cell) if isinstance(cell, str) else f"{cell:.7g}" for cell in row) for row in rows)
    with replacing(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def write_breakdowns(path: Path, breakdowns: Iterable[Breakdown]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        for run, breakdown in enumerate(breakdowns):
            if run == 0:
                file.write(",".join(map(_text, _header(list(breakdown.appliances)))) + "\n")
            file.writelines(_lines(breakdown))


def _header(appliances: Sequence[str]) -> list[str]:
    figures = [month + end for end in ("", "_low", "_high") for name in appliances for month in by_month(name)]
    return ["home", *figures, *(f"{name}_twins" for name in appliances), "flags"]


def _lines(breakdown: Breakdown) -> Iterator[str]:
    estimates = breakdown.appliances.values()
    figures = np.hstack([getattr(each, figure) for figure in ("kwh", "low_kwh", "high_kwh") for each in estimates])
    flags = np.column_stack([np.where(raised, flag, "") for flag, raised in breakdown.flags.items()])
    lists = [
        [_text(LIST_MARK.join(filter(None, names))) for names in table.tolist()]
        for table in (*(each.twins for each in estimates), flags)
    ]
    for home, numbers, *texts in zip(breakdown.ids, _numbers(figures), *lists, strict=True):
        yield f"{_text(home)},{numbers}{','.join(texts)}\n"


def _numbers(kwh: Floats) -> list[str]:
    """Each row as text. Numbers are rounded down, so that their sum stays within the bill."""
    fine = kwh * 100 + 1e-6
    index = np.where(fine < 100 * FINE_KWH, fine, np.minimum(kwh, MOST_KWH) + 99 * FINE_KWH).astype(np.intp)
    cells = _spellings()[np.column_stack((index, np.full(len(kwh), -1)))]
    return cells.tobytes().translate(None, b"\0").decode().splitlines()


@cache
def _spellings() -> NDArray[np.bytes_]:
    fine = (b"%g," % (hundredths / 100) for hundredths in range(100 * FINE_KWH))
    return np.array([*fine, *(b"%d," % kwh for kwh in range(FINE_KWH, MOST_KWH + 1)), b"\n"], "S8")


def _text(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _SPECIAL.search(text) else text
