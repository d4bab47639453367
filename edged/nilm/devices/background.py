"""The rest of the house: the loads that are in no library."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from edged.base.documents import Section
from edged.nilm.devices.device import Device, Divisor, Share, Watts

MAX_LOADS = 12


class Background(Section):
    """The defaults describe a typical home, and serve until this one has been measured."""

    always_on_w: Watts | None = None
    idle: Share = 0.4  # the share of time in which it draws no more than that
    idle_w: Divisor = 12.0  # and how far it strays meanwhile
    days: NonNegativeFloat = 0.0  # how long it was watched
    steps: dict[PositiveFloat, NonNegativeFloat] = Field({}, max_length=500)  # how many it made, by their watts
    loads: tuple[Device, ...] = Field((), max_length=MAX_LOADS)  # that resemble a device; their use is unexplained
