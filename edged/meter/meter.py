"""Timed readings from several nodes to the house's frames.

The node of the first grid clamp is the lead: each of its readings makes a frame. The other nodes' values are put in
step with it until they go stale. The supplies are the grid, solar and a battery. After a gap, frames wait until every
supply has reported again, so that the nodes' energy counters can bridge the gap first.
"""

import math
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.meter.alignment import AFTER_GAP, DOUBT, HEARD, SPAN, TIME
from edged.meter.clamps import ClampAligner
from edged.meter.counters import Gap, TimedReading, UsualPower, bridged_wh
from edged.meter.frames import Frames
from edged.meter.house import Columns, Wiring, combine, key_of, keys_for
from edged.meter.limits import MAX_POWER_W
from edged.meter.pace import MIN_STEP_S
from edged.meter.settings import Channels, Node
from edged.meter.streams import Stream
from firmware_bridge.messages import Values

WAIT_S = 25.0  # for the counters after a gap: time for two reports of a stock node
TEMPERATURE_LASTS_S = 7200.0  # a temperature is good for this long, however unevenly it comes
_OF_A_FRAME = (TIME, SPAN, AFTER_GAP, DOUBT)  # a row begins with these, and goes on with each stream's columns


class Arrival(NamedTuple):
    node: str
    at_s: float  # on a monotonic clock
    values: Values  # empty to say that the link broke, so that changes may have been missed


@dataclass(frozen=True, slots=True)
class Block:
    frames: Frames
    clamps: Columns  # unscaled, and in step with the grid; a column with no value in this block is left out


class _Checkpoint(NamedTuple):
    """A frame's time, with the supplies' latest readings as they were then. A gap is bridged from the last one."""

    time_s: float
    recent: list[tuple[TimedReading, ...]]
    restored: bool = False  # from before a restart


class Meter:
    def __init__(
        self,
        nodes: Mapping[str, Node],
        channels: Channels,
        offset_s: float = 0.0,
        snapshot: Mapping[str, Any] | None = None,
    ) -> None:
        self.offset_s = offset_s
        """Added to the arrivals' clock to give a frame's time. However it is changed, times keep rising."""
        self.impossible: Counter[str] = Counter()  # readings that were not used, by node
        self._channels = channels
        self._wiring = Wiring.of(channels)
        self._streams = _streams_for(nodes, channels)
        self._lead, *self._others = self._streams
        self._supplying = [stream for stream in self._streams if stream.supplies]
        self._grid_clamps = [channel.number for channel in channels.grid if channel.node == self._lead.node]
        self._powers = list(filter(None, [channels.grid, channels.solar, channels.battery, *channels.plugs.values()]))
        self._names = [*_OF_A_FRAME, *(f"{self._lead.node}:{key}" for key in self._lead.keys)]
        for stream in self._others:
            self._names += [HEARD + stream.name, *(f"{stream.node}:{key}" for key in stream.keys)]
        self._clamp_names = [name for name in self._names[len(_OF_A_FRAME) :] if not name.startswith(HEARD)]
        saved = snapshot or {}
        self._aligner = ClampAligner(channels, self._supplying, saved.get("aligner"))
        counted = (f"{channel.node}:p{channel.number}_w" for channel in channels.supplies)
        self._usual = {name: UsualPower(*saved.get("usual", {}).get(name, ())) for name in counted}
        self._rows: list[list[float]] = []  # frames that the aligner has yet to get, with the columns of `_names`
        self._checkpoints: deque[_Checkpoint] = deque()  # one for each frame that has not been given out
        self._blocks: list[Block] = []
        self._gap_end_s: float | None = None  # set while frames wait for the counters
        self._after_gap = True
        self._until_s = -math.inf  # the wall time of the last frame that was given out
        self._checkpoint = _Checkpoint(0.0, [() for _ in self._supplying])
        if saved.get("until_s") is not None:
            self._until_s = saved["until_s"]
            recent = (saved["recent"].get(stream.node, ()) for stream in self._supplying)
            self._checkpoint = _Checkpoint(
                0.0, [tuple(TimedReading(*each) for each in heard) for heard in recent], restored=True
            )

    @property
    def rate_hz(self) -> float:
        return 1 / self._lead.pace.period_s if self._lead.pace.period_s else 0.0

    def move(self, shift_s: float) -> None:
        """The frames given so far have turned out to be this much later."""
        self._until_s += shift_s

    def is_live(self, now_s: float) -> bool:
        return not self._lead.stale(now_s)

    def snapshot(self) -> dict[str, Any]:
        """As of the last block. It lets the counters bridge the time that the program is away."""
        checkpoint_s, recent, _ = self._checkpoint
        return {
            "version": 1,
            "until_s": self._until_s if self._until_s > -math.inf else None,
            "usual": {name: [usual.power_w, usual.over_s] for name, usual in self._usual.items()},
            "aligner": self._aligner.memory(),
            "recent": {
                stream.node: [[time_s - checkpoint_s, values] for time_s, values in heard]
                for stream, heard in zip(self._supplying, recent, strict=True)
            },
        }

    def feed(self, arrivals: Iterable[Arrival]) -> list[Block]:
        """The frames that these readings complete, in time order. Some wait for a slower node's next reading."""
        for node, at_s, values in arrivals:
            for stream in self._streams:
                if stream.node != node or stream.pace.repeats(values.get("seq", math.nan), at_s):
                    continue
                if not values and stream.holds:  # its link broke, so its last value may hold no longer
                    stream.recent = ()
                elif self._is_impossible(stream, values):
                    self.impossible[node] += 1
                    break
                elif stream is self._lead:
                    self._hear_lead(at_s, values)
                elif not values.keys().isdisjoint(stream.keys):
                    self._hear_other(stream, at_s, values)
            if self._gap_end_s is not None:
                self._try_to_bridge(self._gap_end_s, at_s)
        if self._gap_end_s is None:
            self._release()
        blocks = self._blocks
        self._blocks = []
        return blocks

    def flush(self) -> list[Block]:
        """The frames that are still waiting: for a stop, or when the grid's node has gone silent."""
        if self._gap_end_s is not None and self._rows:
            self._try_to_bridge(self._gap_end_s, math.inf)
        self._release(last=True)
        return self.feed([])

    def _is_impossible(self, stream: Stream, values: Values) -> bool:
        return any(abs(stream.power_w(channels, values)) > MAX_POWER_W for channels in self._powers)

    def _hear_lead(self, at_s: float, values: Values) -> None:
        lead = self._lead
        if not all(key_of("power", clamp, values) for clamp in self._grid_clamps):
            return
        if self._gap_end_s is not None and lead.stale(at_s):
            self._try_to_bridge(self._gap_end_s, math.inf)
        start_s = lead.pace.time_s
        period_s = lead.pace.period_s
        earlier_row = lead.row
        patience_s = lead.patience_s
        lead.hear(at_s, values)
        time_s = lead.pace.time_s
        if time_s - start_s > patience_s:  # a gap has ended
            self._release(last=True)
            # Without a known period, the first frame only marks where the second begins.
            span_s = period_s if period_s and period_s < patience_s and not lead.holds else 0.0
            self._gap_end_s = time_s - span_s
            self._after_gap = True
        else:
            span_s = time_s - start_s
        if span_s:
            row = [time_s, span_s, self._after_gap, 0.0, *(earlier_row if lead.holds else lead.row)]
            for stream in self._others:
                if stream.recent and stream.stale(time_s):
                    stream.recent = ()
                row += [stream.pace.time_s, *(stream.row if stream.recent else stream.missing)]
            self._rows.append(row)
            self._checkpoints.append(self._checkpoint_at(time_s))
            self._after_gap = False

    def _hear_other(self, stream: Stream, at_s: float, values: Values) -> None:
        first = not stream.recent
        stream.hear_beside_grid(at_s, values)
        if stream.supplies and first and self._gap_end_s is not None:
            # The frames that are waiting were made while this supply was unheard, so they get its first reading.
            start = self._names.index(f"{stream.node}:{stream.keys[0]}")
            doubt_w = abs(stream.power_w(stream.supplies, values))  # until now, it may as well have given nothing
            for row in self._rows:
                row[start - 1 : start + len(stream.keys)] = [stream.pace.time_s, *stream.row]
                row[self._names.index(DOUBT)] += doubt_w

    def _checkpoint_at(self, time_s: float) -> _Checkpoint:
        return _Checkpoint(time_s, [stream.recent for stream in self._supplying])

    def _try_to_bridge(self, end_s: float, now_s: float) -> None:
        """Make one estimated frame of the gap that ended at `end_s`, or give that up, unless a count may yet come."""
        may_wait = now_s - end_s < WAIT_S
        gap_s = max(end_s + self.offset_s - self._until_s, MIN_STEP_S)
        gap = Gap(self._checkpoint.time_s, end_s, gap_s, may_be_longer=self._checkpoint.restored)
        means_w: dict[str, float] = {}
        for stream, before in zip(self._supplying, self._checkpoint.recent, strict=True):
            if stream.stale(end_s):
                if may_wait:
                    return
                continue
            for clamp in (channel.number for channel in stream.supplies):
                name = f"{stream.node}:p{clamp}_w"
                energy_wh = bridged_wh(clamp, before, stream.recent[-1], gap, self._usual[name])
                if not math.isnan(energy_wh):
                    means_w[name] = energy_wh * 3600 / gap_s
                elif may_wait and before and f"e{clamp}_wh" in before[-1].values and _heard_since(stream, end_s) == 1:
                    return  # the next count may be undamaged
        if all(f"{channel.node}:p{channel.number}_w" in means_w for channel in self._channels.grid):
            columns = {name: np.array([mean_w]) for name, mean_w in means_w.items()}
            time_s = self._wall_s(np.array([end_s]))
            frames = combine(self._wiring, columns, time_s, gap_s, after_gap=True, estimated=True)
            self._blocks.append(Block(frames, columns))
        self._until_s = max(self._until_s, end_s + self.offset_s)
        self._gap_end_s = None
        self._checkpoint = self._checkpoint_at(end_s)

    def _release(self, *, last: bool = False) -> None:
        """Pass the rows through the aligner, and make a block of those that come out."""
        rows = self._rows
        self._rows = []
        table = dict(zip(self._names, np.array(rows).T.copy(), strict=True)) if rows else {}
        if not (table := self._aligner.feed(table, last=last)):
            return
        columns = {name: table[name] for name in self._clamp_names if not np.isnan(table[name]).all()}
        time_s = self._wall_s(table[TIME])
        frames = combine(self._wiring, columns, time_s, table[SPAN], after_gap=table[AFTER_GAP], doubt_w=table[DOUBT])
        for _ in range(len(frames)):
            self._checkpoint = self._checkpoints.popleft()
        for name in self._usual.keys() & columns.keys():
            self._usual[name].add(columns[name], table[SPAN])
        self._blocks.append(Block(frames, columns))

    def _wall_s(self, time_s: Floats) -> Floats:
        """Where the clock is behind the last frame, frames are squeezed together until it catches up."""
        time_s = time_s + self.offset_s
        if time_s[0] <= self._until_s:
            time_s = np.maximum(time_s, self._until_s + MIN_STEP_S * np.arange(1, len(time_s) + 1))
        self._until_s = float(time_s[-1])
        return time_s


def _heard_since(stream: Stream, time_s: float) -> int:
    return sum(heard.time_s >= time_s for heard in stream.recent)


def _streams_for(nodes: Mapping[str, Node], channels: Channels) -> list[Stream]:
    keys = Wiring.of(channels).clamp_keys()
    streams = [
        Stream(node, keys[node], [c for c in channels.supplies if c.node == node], nodes[node].on_change)
        for node in keys
    ]
    if outdoor := channels.outdoor:  # apart from the node's clamps, since some send it in a packet of its own
        streams.append(Stream(outdoor.node, keys_for("temperature", outdoor.number), (), nodes[outdoor.node].on_change))
        streams[-1].shortest_gap_s = TEMPERATURE_LASTS_S
        streams[-1].name = f"{outdoor.node} outdoor"
    return streams
