"""Per-appliance energy monitoring from one emonTx clamp.

    frame = edged.read("house_1")
    library = edged.learn(frame)
    edged.plot(edged.disaggregate(frame, library))

These names load when first used, so that the daemon and the commands do not pay for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edged.app.python.functions import disaggregate, discover, learn, read, read_library, score, write_library
    from edged.app.python.plots import plot
    from edged.base.errors import InputError
    from edged.nilm.devices.library import Library

__all__ = [
    "InputError",
    "Library",
    "disaggregate",
    "discover",
    "learn",
    "plot",
    "read",
    "read_library",
    "score",
    "write_library",
]
_ELSEWHERE = {"InputError": "base.errors", "Library": "nilm.devices.library", "plot": "app.python.plots"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'edged' has no attribute {name!r}")
    return getattr(import_module(f"edged.{_ELSEWHERE.get(name, 'app.python.functions')}"), name)


def __dir__() -> list[str]:
    return __all__
