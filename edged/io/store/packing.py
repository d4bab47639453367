"""Columns of readings in few bytes, since they are written to the card every few seconds."""

import numpy as np

from edged.base.arrays import Floats

SCALES = np.array([1.0, 10.0, 100.0, 1000.0])  # nodes send up to three decimals
AS_FLOATS = len(SCALES)  # in the place of a scale's number: the column holds the bits of its floats
MIDDLE = 128  # lifts a small step down to where it fills only one byte


def pack_columns(table: Floats) -> bytes:
    """Keeps seven digits. Each column becomes steps between whole numbers, whose upper bytes compress to nothing."""
    single = table.astype("<f4")
    whole = np.round(single * SCALES[:, None, None])
    exact = (((whole / SCALES[:, None, None]).astype("<f4") == single) & (np.abs(whole) < 2**24)).all(axis=2)
    forms = np.where(exact.any(axis=0), exact.argmax(axis=0), AS_FLOATS)
    numbers, scaled = single.view("<i4"), np.flatnonzero(forms != AS_FLOATS)
    numbers[scaled] = whole[forms[scaled], scaled]
    steps = np.diff(numbers, prepend=np.int32(0)) + np.int32(MIDDLE)
    return forms.astype(np.uint8).tobytes() + steps.view(np.uint8).reshape(-1, 4).T.tobytes()


def unpack_columns(body: bytes, length: int) -> Floats:
    columns = len(body) // (4 * length + 1)
    forms, planes = np.split(np.frombuffer(body, np.uint8), [columns])
    steps = planes.reshape(4, -1).T.copy().view("<i4").reshape(columns, length) - np.int32(MIDDLE)
    numbers, scaled = steps.cumsum(axis=1, dtype="<i4"), forms != AS_FLOATS
    table = np.empty(numbers.shape)
    table[scaled], table[~scaled] = numbers[scaled] / SCALES[forms[scaled], None], numbers[~scaled].view("<f4")
    return table
