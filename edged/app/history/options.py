"""What an owner tells the page of the files to import. It is apart from the reader, which the daemon does not load."""

from typing import Literal

from pydantic import Field

from edged.base.documents import Section


class ImportOptions(Section):
    """Each does what the option of that name does in `edged import`."""

    grid: str | None = Field(None, max_length=200)
    house: str | None = Field(None, max_length=200)
    solar: str | None = Field(None, max_length=200)
    import_: str | None = Field(None, max_length=200, alias="import")
    export: str | None = Field(None, max_length=200)
    unit: Literal["W", "kW", "Wh", "kWh"] | None = None
    totals: bool | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    stamps: Literal["end", "start", "change"] | None = None
    file_timezone: str | None = Field(None, max_length=200)
