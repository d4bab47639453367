"""The home whose page it is."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path

from edged.ledger import Billing


@dataclass(frozen=True, slots=True)
class Place:
    id: str
    zone: tzinfo
    state_dir: Path
    billing: Billing = field(default_factory=Billing)
    metered: Collection[str] = ()
