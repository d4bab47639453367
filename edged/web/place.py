"""The home whose page it is."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from edged.rollup import Billing


@dataclass(frozen=True, slots=True)
class Place:
    id: str
    zone: ZoneInfo
    state_dir: Path
    billing: Billing = field(default_factory=Billing)
    metered: Collection[str] = ()
