"""The `gemello` settings: what the owner knows of the home and a meter cannot."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from edged.base.documents import Section
from edged.gemello.homes import MOST_KWH
from edged.ledger.tariffs import Month

SQFT_PER_M2 = 10.7639
MOST_STATIC = 99_999
HVAC_MONTHS = (5, 6, 7, 8, 9, 10)  # the paper's, for Texas


def _a_month(text: str) -> str:
    if not re.fullmatch(r"(19|20)\d\d-(0[1-9]|1[0-2])", text):
        raise ValueError("write a month as 2025-11")
    return text


class GemelloSettings(Section):
    area_sqft: float | None = Field(None, gt=0, le=MOST_STATIC)
    area_m2: float | None = Field(None, gt=0, le=MOST_STATIC)
    rooms: int | None = Field(None, gt=0, le=MOST_STATIC)
    occupants: int | None = Field(None, gt=0, le=MOST_STATIC)
    hvac_months: tuple[Month, ...] = HVAC_MONTHS
    # kWh used in past calendar months, such as `2025-11: 412`. A month that edged measured whole comes first.
    bills: dict[Annotated[str, AfterValidator(_a_month)], Annotated[float, Field(ge=0, le=MOST_KWH)]] = Field(
        default_factory=dict
    )
    share: bool = False  # publish the export over MQTT

    @model_validator(mode="after")
    def _one_area(self) -> Self:
        if self.area_sqft and self.area_m2:
            raise ValueError("give area_sqft or area_m2, not both")
        return self

    @property
    def statics(self) -> dict[str, float | None]:
        area_sqft = round(self.area_m2 * SQFT_PER_M2) if self.area_m2 else self.area_sqft
        return {"area_sqft": area_sqft, "rooms": self.rooms, "occupants": self.occupants}
