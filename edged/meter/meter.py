"""Timed readings from several nodes to the house's frames.

The node of the first grid clamp sets the rate, and the others' values are put in step with it until they go stale.
After a gap, frames wait until every supply has reported again, so that the counters can bridge it first.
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
from edged.meter.feeds import Feed
from edged.meter.frames import Frames
from edged.meter.house import Columns, Wiring, combine, key_of, keys_for
from edged.meter.limits import MAX_POWER_W
from edged.meter.pace import MIN_STEP_S
from edged.meter.settings import Channels, Node
from firmware_bridge.messages import Values

WAIT_S = 25.0  # for two reports of a stock node
WEATHER_S = 7200.0  # a temperature is good for this long, however unevenly it comes
_OF_A_FRAME = (TIME, SPAN, AFTER_GAP, DOUBT)  # a row begins with these, and goes on with each feed's columns


class Arrival(NamedTuple):
    node: str
    at_s: float  # on a monotonic clock
    values: Values  # empty to say that the link broke, so that changes may have been missed


@dataclass(frozen=True, slots=True)
class Block:
    frames: Frames
    clamps: Columns  # unscaled, and in step with the grid; a column with no value in this block is left out


class _Edge(NamedTuple):
    """The latest frame's time, with the supplies' readings as they were then."""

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
        self._channels, self._wiring = channels, Wiring.of(channels)
        self._feeds = _feeds_for(nodes, channels)
        self._lead, *self._held = self._feeds
        self._supplying = [feed for feed in self._feeds if feed.supplies]
        self._grid_clamps = [channel.number for channel in channels.grid if channel.node == self._lead.node]
        self._powers = list(filter(None, [channels.grid, channels.solar, channels.battery, *channels.plugs.values()]))
        self._names = [*_OF_A_FRAME, *(f"{self._lead.node}:{key}" for key in self._lead.keys)]
        for feed in self._held:
            self._names += [HEARD + feed.name, *(f"{feed.node}:{key}" for key in feed.keys)]
        self._clamp_names = [name for name in self._names[len(_OF_A_FRAME) :] if not name.startswith(HEARD)]
        saved = snapshot or {}
        self._aligner = ClampAligner(channels, self._supplying, saved.get("aligner"))
        counted = (f"{channel.node}:p{channel.number}_w" for channel in channels.supplies)
        self._usual = {name: UsualPower(*saved.get("usual", {}).get(name, ())) for name in counted}
        self._rows: list[list[float]] = []
        self._edges: deque[_Edge] = deque()  # one for each frame that has not been given out
        self._blocks: list[Block] = []
        self._gap_end_s: float | None = None  # set while frames wait for the counters
        self._after_gap = True
        self._until_s, self._edge = -math.inf, _Edge(0.0, [() for _ in self._supplying])
        if saved.get("until_s") is not None:
            self._until_s = saved["until_s"]
            recent = (saved["recent"].get(feed.node, ()) for feed in self._supplying)
            self._edge = _Edge(0.0, [tuple(TimedReading(*each) for each in heard) for heard in recent], restored=True)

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
        edge_s, recent, _ = self._edge
        return {
            "version": 1,
            "until_s": self._until_s if self._until_s > -math.inf else None,
            "usual": {name: [usual.power_w, usual.over_s] for name, usual in self._usual.items()},
            "aligner": self._aligner.memory(),
            "recent": {
                feed.node: [[time_s - edge_s, values] for time_s, values in heard]
                for feed, heard in zip(self._supplying, recent, strict=True)
            },
        }

    def feed(self, arrivals: Iterable[Arrival]) -> list[Block]:
        """The frames that these readings complete, in time order. Some wait for a slower node's next reading."""
        for node, at_s, values in arrivals:
            for feed in self._feeds:
                if feed.node != node or feed.pace.repeats(values.get("seq", math.nan), at_s):
                    continue
                if not values and feed.holds:
                    feed.recent = ()
                elif self._is_impossible(feed, values):
                    self.impossible[node] += 1
                    break
                elif feed is self._lead:
                    self._hear_lead(at_s, values)
                elif not values.keys().isdisjoint(feed.keys):
                    self._hear_held(feed, at_s, values)
            if self._gap_end_s is not None:
                self._try_to_bridge(self._gap_end_s, at_s)
        if self._gap_end_s is None:
            self._release()
        blocks, self._blocks = self._blocks, []
        return blocks

    def flush(self) -> list[Block]:
        """The frames that are still waiting: for a stop, or when the grid's node has gone silent."""
        if self._gap_end_s is not None and self._rows:
            self._try_to_bridge(self._gap_end_s, math.inf)
        self._release(last=True)
        return self.feed([])

    def _is_impossible(self, feed: Feed, values: Values) -> bool:
        return any(abs(feed.power_w(channels, values)) > MAX_POWER_W for channels in self._powers)

    def _hear_lead(self, at_s: float, values: Values) -> None:
        lead = self._lead
        if not all(key_of("power", clamp, values) for clamp in self._grid_clamps):
            return
        if self._gap_end_s is not None and lead.stale(at_s):
            self._try_to_bridge(self._gap_end_s, math.inf)
        start_s, period_s, earlier_row, patience_s = lead.pace.time_s, lead.pace.period_s, lead.row, lead.patience_s
        lead.hear(at_s, values)
        time_s = lead.pace.time_s
        if time_s - start_s > patience_s:
            self._release(last=True)
            # Without a known period, the first frame only marks where the second begins.
            span_s = period_s if period_s and period_s < patience_s and not lead.holds else 0.0
            self._gap_end_s, self._after_gap = time_s - span_s, True
        else:
            span_s = time_s - start_s
        if span_s:
            row = [time_s, span_s, self._after_gap, 0.0, *(earlier_row if lead.holds else lead.row)]
            for feed in self._held:
                if feed.recent and feed.stale(time_s):
                    feed.recent = ()
                row += [feed.pace.time_s, *(feed.row if feed.recent else feed.missing)]
            self._rows.append(row)
            self._edges.append(self._edge_at(time_s))
            self._after_gap = False

    def _hear_held(self, feed: Feed, at_s: float, values: Values) -> None:
        first = not feed.recent
        feed.hear_beside_grid(at_s, values)
        if feed.supplies and first and self._gap_end_s is not None:
            start = self._names.index(f"{feed.node}:{feed.keys[0]}")
            for row in self._rows:
                row[start - 1 : start + len(feed.keys)] = [feed.pace.time_s, *feed.row]
                row[self._names.index(DOUBT)] += abs(feed.power_w(feed.supplies, values))  # it may have moved anyhow

    def _edge_at(self, time_s: float) -> _Edge:
        return _Edge(time_s, [feed.recent for feed in self._supplying])

    def _try_to_bridge(self, end_s: float, now_s: float) -> None:
        patient = now_s - end_s < WAIT_S
        gap_s = max(end_s + self.offset_s - self._until_s, MIN_STEP_S)
        gap = Gap(self._edge.time_s, end_s, gap_s, may_be_longer=self._edge.restored)
        means_w: dict[str, float] = {}
        for feed, before in zip(self._supplying, self._edge.recent, strict=True):
            if feed.stale(end_s):
                if patient:
                    return
                continue
            for clamp in (channel.number for channel in feed.supplies):
                name = f"{feed.node}:p{clamp}_w"
                energy_wh = bridged_wh(clamp, before, feed.recent[-1], gap, self._usual[name])
                if not math.isnan(energy_wh):
                    means_w[name] = energy_wh * 3600 / gap_s
                elif patient and before and f"e{clamp}_wh" in before[-1].values and _heard_since(feed, end_s) == 1:
                    return  # the next count may be undamaged
        if all(f"{channel.node}:p{channel.number}_w" in means_w for channel in self._channels.grid):
            columns = {name: np.array([mean_w]) for name, mean_w in means_w.items()}
            time_s = self._wall_s(np.array([end_s]))
            frames = combine(self._wiring, columns, time_s, gap_s, after_gap=True, estimated=True)
            self._blocks.append(Block(frames, columns))
        self._until_s = max(self._until_s, end_s + self.offset_s)
        self._gap_end_s = None
        self._edge = self._edge_at(end_s)

    def _release(self, *, last: bool = False) -> None:
        rows, self._rows = self._rows, []
        table = dict(zip(self._names, np.array(rows).T.copy(), strict=True)) if rows else {}
        if not (table := self._aligner.feed(table, last=last)):
            return
        columns = {name: table[name] for name in self._clamp_names if not np.isnan(table[name]).all()}
        time_s = self._wall_s(table[TIME])
        frames = combine(self._wiring, columns, time_s, table[SPAN], after_gap=table[AFTER_GAP], doubt_w=table[DOUBT])
        for _ in range(len(frames)):
            self._edge = self._edges.popleft()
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


def _heard_since(feed: Feed, time_s: float) -> int:
    return sum(heard.time_s >= time_s for heard in feed.recent)


def _feeds_for(nodes: Mapping[str, Node], channels: Channels) -> list[Feed]:
    keys = Wiring.of(channels).clamp_keys()
    feeds = [
        Feed(node, keys[node], [c for c in channels.supplies if c.node == node], nodes[node].on_change) for node in keys
    ]
    if outdoor := channels.outdoor:  # apart from the node's clamps, since some send it in a packet of its own
        feeds.append(Feed(outdoor.node, keys_for("temperature", outdoor.number), (), nodes[outdoor.node].on_change))
        feeds[-1].shortest_gap_s, feeds[-1].name = WEATHER_S, f"{outdoor.node} outdoor"
    return feeds
