"""Frames as bytes, exactly, so that what has not settled can be settled after a restart."""

import json
import zlib
from dataclasses import fields

import numpy as np

from edged.meter.frames import Frames

COLUMNS = [field.name for field in fields(Frames) if field.name != "plugs_w"]


def pack_frames(frames: Frames) -> bytes:
    table = np.array([*(getattr(frames, name) for name in COLUMNS), *frames.plugs_w.values()], "<f8")
    return zlib.compress(json.dumps([COLUMNS, list(frames.plugs_w)]).encode() + b"\n" + table.tobytes())


def unpack_frames(body: bytes) -> Frames:
    header, _, numbers = zlib.decompress(body).partition(b"\n")
    names, plugs = json.loads(header)
    table = np.frombuffer(numbers, "<f8").reshape(len(names) + len(plugs), -1).copy()
    columns = dict(zip(names, table, strict=False))
    return Frames.of(**columns, plugs_w=dict(zip(plugs, table[len(names) :], strict=True)))
