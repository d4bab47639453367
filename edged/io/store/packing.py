"""Frames in few bytes, since they are written to the card every few seconds."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import fields
from typing import NamedTuple, Self

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.meter.house import Columns

COLUMNS = [field.name for field in fields(Frames) if field.name != "plugs_w"]
SCALES = np.array([1.0, 10.0, 100.0, 1000.0])  # nodes send up to three decimals
AS_FLOATS = len(SCALES)  # the form of a column that no scale makes whole: it holds the bits of its floats
MIDDLE = 128  # added to each step, so that a small negative one too fills only the lowest byte


def pack_columns(table: Floats) -> bytes:
    """Keeps seven digits. Each column becomes steps between whole numbers, whose upper bytes compress to nothing."""
    single = table.astype("<f4")
    whole = np.round(single * SCALES[:, None, None])
    exact = (((whole / SCALES[:, None, None]).astype("<f4") == single) & (np.abs(whole) < 2**24)).all(axis=2)
    # A column's form is the index of the first scale that makes it whole.
    forms = np.where(exact.any(axis=0), exact.argmax(axis=0), AS_FLOATS)
    numbers = single.view("<i4")
    scaled = np.flatnonzero(forms != AS_FLOATS)
    numbers[scaled] = whole[forms[scaled], scaled]
    steps = np.diff(numbers, prepend=np.int32(0)) + np.int32(MIDDLE)
    return forms.astype(np.uint8).tobytes() + steps.view(np.uint8).reshape(-1, 4).T.tobytes()


def unpack_columns(body: bytes, length: int) -> Floats:
    columns = len(body) // (4 * length + 1)
    forms, planes = np.split(np.frombuffer(body, np.uint8), [columns])
    steps = planes.reshape(4, -1).T.copy().view("<i4").reshape(columns, length) - np.int32(MIDDLE)
    numbers = steps.cumsum(axis=1, dtype="<i4")
    scaled = forms != AS_FLOATS
    table = np.empty(numbers.shape)
    table[scaled] = numbers[scaled] / SCALES[forms[scaled], None]
    table[~scaled] = numbers[~scaled].view("<f4")
    return table


class StoredBlock(NamedTuple):
    """A row of the journal, or with no clamps, of the kept signal."""

    frames: Frames
    clamps: Columns  # as they came

    @classmethod
    def join(cls, entries: Sequence[Self]) -> Self:
        clamps = {
            name: np.concatenate([entry.clamps.get(name, entry.frames.time_s * np.nan) for entry in entries])
            for name in dict.fromkeys(name for entry in entries for name in entry.clamps)
        }
        return cls(Frames.join([entry.frames for entry in entries]), clamps)

    def pack(self) -> bytes:
        """Times are exact, and the rest has the seven digits of a recording."""
        groups = {name: getattr(self.frames, name) for name in COLUMNS[1:]}, self.frames.plugs_w, self.clamps
        steps = np.diff(self.frames.time_s.astype("<f8").view("<i8"), prepend=0)
        table = np.array([column for group in groups for column in group.values()])
        header = json.dumps([len(steps), *map(list, groups)], separators=(",", ":"))
        return zlib.compress(f"{header}\n".encode() + steps.tobytes() + pack_columns(table))

    @classmethod
    def unpack(cls, body: bytes) -> Self:
        header, _, numbers = zlib.decompress(body).partition(b"\n")
        count, *groups = json.loads(header)
        time_s = np.frombuffer(numbers, "<i8", count).cumsum().view("<f8")
        table = iter(unpack_columns(numbers[8 * count :], count))
        columns, plugs_w, clamps = ({name: next(table) for name in group} for group in groups)
        return cls(Frames.of(time_s, **columns, plugs_w=plugs_w), clamps)
