"""Home Assistant's recorder as recordings, to be imported."""

import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from edged.app.config import Config
from edged.base.errors import InputError
from edged.io.recordings import Options, Recordings
from edged.io.recordings.columns import BATTERY, GRID, IMPORT, OUTDOOR, PLUG, POWERS, SOLAR
from edged.io.sources.home_assistant.recorder import states_of, write_history, write_statistics
from edged.io.sources.home_assistant.session import logged_in


@contextmanager
def fetched(config: Config, options: Options) -> Iterator[list[Recordings]]:
    """Each change of the last days first, so that the hourly statistics fill only what those leave."""
    if not config.home_assistant:
        raise InputError("the settings need a `home_assistant` section, with its address and a token")
    columns = dict(options.columns) or _columns_of(config)
    entities = _entities_in(columns.values())
    supplies = _entities_in(text for quantity, text in columns.items() if quantity in (*POWERS, IMPORT))
    if not entities:
        raise InputError("name the entities, as in --grid sensor.grid_power, or --import sensor.a --export sensor.b")
    with tempfile.TemporaryDirectory() as folder:
        history = Path(folder, "Home Assistant history")
        statistics = Path(folder, "Home Assistant statistics")
        with logged_in(config.home_assistant) as session:
            states = states_of(session, entities)
            now_s = time.time()
            has_history = write_history(session, states, supplies, now_s, history)
            has_statistics = write_statistics(session, states, now_s, statistics)
        if not (has_history or has_statistics):
            raise InputError(f"Home Assistant's recorder has nothing of {', '.join(sorted(entities))}")
        zone = config.home.timezone
        changes = Options(columns, unit="W", totals=False, timezone=zone, stamps="change")
        means = Options(columns, unit="W", totals=False, timezone=zone, stamps="start")
        parts = (has_history, history, changes), (has_statistics, statistics, means)
        yield [Recordings([path], how) for has_rows, path, how in parts if has_rows]


def _entities_in(sums: Iterable[str]) -> set[str]:
    return {entity for text in sums for entity in re.findall(r"[a-z][a-z0-9_]*\.[a-z0-9_]+", text)}


def _columns_of(config: Config) -> dict[str, str]:
    """The channels that are entities. Without every supply, the house would be wrong, so there are none."""
    channels = config.channels
    nodes = config.nodes
    if not all(nodes[channel.node].entity for channel in channels.supplies):
        return {}
    summed = {GRID: channels.grid, SOLAR: channels.solar, BATTERY: channels.battery}
    summed |= {OUTDOOR: (channels.outdoor,) if channels.outdoor else ()}
    summed |= {PLUG + id: plug for id, plug in channels.plugs.items()}
    return {
        quantity: "+".join(f"{channel.scale:f}*{nodes[channel.node].entity}" for channel in listed)
        for quantity, listed in summed.items()
        if listed and all(nodes[channel.node].entity for channel in listed)
    }
