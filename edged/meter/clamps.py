"""The aligner, applied to nodes' clamps. What it corrects is written back to them, so a replay of them agrees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edged.meter.alignment import GRID, HEARD, Aligner, FrameTable, Supply
from edged.meter.house import Sum, adjust, sum_of, total
from edged.meter.settings import Channels
from edged.meter.streams import Stream


class ClampAligner:
    """Its tables hold the clamps, and under `HEARD` and a node's name when that node last reported them."""

    def __init__(self, channels: Channels, supplying: Sequence[Stream], memory: dict[str, Any] | None) -> None:
        lead, *others = supplying
        self._prompt = sum_of("power", lead.supplies, needed=False)  # on the node that sets the frame rate
        self._late: dict[str, Sum] = {}  # on other nodes, by the column that their sum is given
        supplies = []
        plugs = []
        for stream in others:
            has_battery = any(channel in channels.battery for channel in stream.supplies)
            supplies.append(Supply(f"supply {stream.node}", has_battery, on_change=stream.holds))
            self._late[supplies[-1].column] = sum_of("power", stream.supplies)
        for plug, clamps in channels.plugs.items():
            if clamps and clamps[0].node != lead.node:
                plugs.append(f"plug {plug}")
                self._late[plugs[-1]] = sum_of("power", clamps)
        self._aligner = Aligner(supplies, plugs, memory)

    def memory(self) -> dict[str, Any]:
        return self._aligner.memory()

    def feed(self, table: FrameTable, *, last: bool) -> FrameTable:
        if table and self._late:
            table[GRID] = np.asarray(total(self._prompt, table))
            for name, clamps in self._late.items():
                table[name] = np.asarray(total(clamps, table))
                table[HEARD + name] = table[HEARD + clamps[0].node]
        if table := self._aligner.feed(table, last=last):
            for name, clamps in self._late.items():
                adjust(clamps, table, table[name])
        return table
