"""An appliance as a hybrid system: modes, each with its own start, size and ways out."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from edged.base.documents import Identifier, Section
from edged.meter.settings import RESERVED_IDS
from edged.nilm.devices.dynamics import Dynamics

OFF = "off"
MAX_MODES = 24
LIKELY = 0.7  # a suggestion with this probability is shown as likely
MAX_MARKS = 1000
MAX_SIZE = 1e6  # far above any home's watts, and far below where the bank's squares of them overflow

Watts = Annotated[float, Field(ge=0, le=MAX_SIZE)]
StepSize = Annotated[float, Field(ge=-MAX_SIZE, le=MAX_SIZE)]
Divisor = Annotated[float, Field(ge=1 / MAX_SIZE, le=MAX_SIZE)]
Share = Annotated[float, Field(ge=0, le=1)]
Reactive = Literal["signed", "non_active"]
"""The second quantity that tells loads apart: measured, or what is left of volts times amps."""


def _not_reserved(text: str) -> str:
    if text in RESERVED_IDS:
        raise ValueError(f"{text} names a total of the house, so no device can have it as its id")
    return text


DeviceId = Annotated[Identifier, AfterValidator(_not_reserved)]


class Switch(Section):
    """One way out of a mode, as the mains shows it. What is left out follows from the two modes."""

    seen: int = Field(1, ge=0, le=10**9)
    after_s: tuple[PositiveFloat, ...] = Field((), max_length=32)  # typical times in the mode before it
    step_w: StepSize | None = None
    spread_w: Divisor | None = None
    step_var: StepSize | None = None
    spread_var: Divisor | None = None
    missed: Share = 0.03  # how often it is hidden, or coincides with another switch


class Varying(Section):
    """How a mode moves between its limits, as a heat pump or a tapering charger does."""

    drift_w: Divisor = 30.0  # how far it typically moves in a minute
    jumps_per_h: float = Field(1.0, ge=0, le=3600)  # sudden moves, such as a change of speed or a defrost
    jump_w: Divisor = 300.0  # and their typical size
    sudden: Share = 0.5  # of its starts, stops and jumps, those that are steps rather than ramps


class Mode(Section):
    power_w: Watts  # at the plug, once the start has died away
    mains_w: Watts | None = None  # what the mains shows on top of standby, where that differs
    min_w: Watts | None = None
    max_w: Watts | None = None
    spread_w: Watts | None = None  # between one run and the next
    wander_w: Watts = 0.0  # within a run
    flutter_w: Watts = 0.0  # from one moment to the next, as of a drum motor
    rated_v: Divisor | None = None  # a heater draws `power_w` at this voltage, and follows its square
    share: Share | None = None  # of all time
    start: Dynamics | None = None  # on the way up; the way down is instant
    varying: Varying | None = None  # it takes any power between its limits
    next: dict[Identifier, Switch] = Field({})

    @model_validator(mode="after")
    def _lies_within_its_limits(self) -> Self:
        if (self.min_w or 0) > self.power_w or (self.max_w is not None and self.max_w < self.power_w):
            raise ValueError("power_w must lie between min_w and max_w")
        return self


class Device(Section):
    id: DeviceId
    name: str | None = Field(None, max_length=100)
    type: Identifier | None = None
    discovered: bool = False  # found in the mains, and not yet named by its owner
    suggestion: Identifier | None = None  # the type that it resembles
    probability: Share | None = None  # that the suggestion is right
    last_runs: tuple[tuple[float, float], ...] = Field((), max_length=10)  # as discovery saw them: start_s, length_s
    marks: tuple[tuple[float, float], ...] = Field((), max_length=MAX_MARKS)  # runs that the owner marked: start, end
    reactive: Reactive | None = None  # what its `step_var` figures measure
    modes: dict[Identifier, Mode] = Field(max_length=MAX_MODES)

    @model_validator(mode="after")
    def _modes_lead_to_each_other(self) -> Self:
        if OFF not in self.modes:
            raise ValueError(f"modes needs one named {OFF}, whose power_w is the standby")
        for name, mode in self.modes.items():
            if name != OFF and mode.power_w < self.standby_w:
                raise ValueError(f"mode {name} must draw no less than mode {OFF}")
            for following in mode.next:
                if following not in self.modes or following == name:
                    raise ValueError(f"mode {name} leads to {following}, which is not another mode of this device")
        return self

    @classmethod
    def from_wattage(cls, id: str, power_w: float) -> Self:
        """A plain on/off load. A rating plate is only roughly what it draws."""
        return cls(id=id, modes={OFF: Mode(power_w=0), "on": Mode(power_w=power_w, spread_w=0.06 * power_w)})

    @property
    def standby_w(self) -> float:
        return self.modes[OFF].power_w

    @property
    def largest_w(self) -> float:
        return max(mode.power_w for mode in self.modes.values())

    @property
    def starts(self) -> int:
        """How many its model rests on."""
        return sum(switch.seen for switch in self.modes[OFF].next.values())

    @property
    def sizes(self) -> str:
        """The watts of its running modes, as in "70, 2200" or "varying up to 7400"."""
        running = sorted(
            (mode for mode in self.modes.values() if mode.power_w > self.standby_w), key=lambda m: m.power_w
        )
        texts = (f"varying up to {m.max_w or 2 * m.power_w:.0f}" if m.varying else f"{m.power_w:.0f}" for m in running)
        return ", ".join(dict.fromkeys(texts))
