"""What a file cannot say of itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Literal

from edged.meter.settings import Channels

Stamps = Literal["end", "start", "change"]


@dataclass(frozen=True, slots=True)
class Options:
    """None leaves the choice to the file, which is refused if it is ambiguous."""

    # Native name to columns or files, by name or number: {"power_w": "W1+W2", "plug:kettle": "-3"}
    columns: Mapping[str, str] = field(default_factory=dict)
    channels: Channels | None = None  # from the settings: used if the file has those clamps
    time: str | None = None  # the column of times, or a date's and a time of day's: "Date+Hour"
    label: str | None = None  # the columns that say what each row is
    unit: str | None = None  # of power columns that state none
    totals: bool | None = None  # whether energy is given as running totals
    timezone: tzinfo | None = None  # the home's
    file_timezone: tzinfo | None = None  # that of the files' local times, if it is not the home's
    stamps: Stamps | None = None
    day_first: bool | None = None
    decimal: str | None = None
    start_s: float | None = None  # the time from which a column of elapsed seconds counts

    @property
    def zone(self) -> tzinfo:
        return self.timezone or UTC
