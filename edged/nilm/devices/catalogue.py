"""What appliances of each type are like, before any home is seen.

Each use follows one pattern: a lead at low power, a first burst, later bursts with rests at low power between them,
and a tail. The ranges come from makers' ratings and from how the appliances work, checked against plug traces.
"""

import math
from dataclasses import dataclass

from edged.nilm.devices.device import Device
from edged.nilm.devices.types import type_of

Range = tuple[float, float]
NONE: Range = (0, 0)


@dataclass(frozen=True, slots=True)
class Variant:
    """One way that appliances of a type are made. Times are in minutes."""

    type: str
    volts: tuple[int, ...]  # of the sockets in the homes that have it
    homes: float  # the share of those homes
    uses_per_day: Range
    burst_w: Range
    first_min: Range
    bursts: Range = (1, 1)
    later_min: Range = NONE
    rest_min: Range = NONE
    scatter: float = 0.3  # of the logs of those times, from one use to the next
    low_w: Range = NONE
    lead_min: Range = NONE
    tail_min: Range = NONE
    flutter_w: Range = NONE  # of a drum or a pump, at any power
    sag: Range = (0, 0.02)  # the share by which a burst falls as it goes on
    ramp_s: Range = NONE  # to full power
    taper_min: Range = NONE

    def longest_s(self, minutes: Range) -> float:
        """No stay whose usual times lie in this range lasts longer."""
        return math.inf if self.type in UNBOUNDED else 60 * minutes[1] * max(math.exp(LONGEST * self.scatter), 2)


ANY, EUROPE, AMERICA = (120, 230), (230,), (120,)
# fmt: off
CATALOGUE = (
    Variant("kettle", EUROPE, 0.85, (2, 8), (1800, 3100), (1.2, 3.5)),
    Variant("kettle", AMERICA, 0.15, (1, 4), (1200, 1550), (3, 6)),
    Variant("microwave", EUROPE, 0.8, (0.7, 4), (1050, 1550), (0.8, 3.5), scatter=0.85, sag=(0.02, 0.08),
            ramp_s=(1, 3)),
    Variant("microwave", AMERICA, 0.95, (1.5, 7), (1300, 1900), (0.6, 2), scatter=0.7, sag=(0.02, 0.08), ramp_s=(1, 3)),
    Variant("microwave", ANY, 0.3, (0.2, 1), (1050, 1800), (0.2, 0.4), (5, 20), (0.2, 0.4), (0.1, 0.35), 0.05,
            (40, 90)),
    Variant("toaster", ANY, 0.6, (0.4, 2), (700, 1100), (1.8, 3.5), scatter=0.2),
    Variant("toaster", ANY, 0.15, (0.4, 2), (1400, 1900), (1.8, 3.5), scatter=0.2),
    Variant("dishwasher", EUROPE, 0.55, (0.25, 1.1), (1600, 2500), (6, 24), (2, 3), (7, 22), (15, 70), 0.06,
            (30, 130), (2, 30), (2, 15), (0, 12)),
    Variant("dishwasher", EUROPE, 0.2, (0.25, 1.1), (1800, 2900), (7, 22), (2, 4), (2, 20), (4, 30), 0.06,
            (30, 130), (2, 20), (2, 15), (0, 12)),
    Variant("dishwasher", AMERICA, 0.55, (0.3, 0.9), (500, 1200), (12, 40), (1, 3), (8, 30), (8, 35), 0.12,
            (120, 300), (8, 25), (5, 20), (0, 12)),
    Variant("dishwasher", AMERICA, 0.3, (0.3, 0.9), (700, 1200), (1, 25), (3, 5), (2, 25), (0.7, 20), 0.6,
            (120, 300), (8, 25), (5, 20), (0, 12)),
    Variant("washer", EUROPE, 0.95, (0.3, 1.2), (1700, 2400), (6, 25), (1, 2.2), (1, 8), (1, 10), 0.4,
            (50, 180), (2, 10), (35, 110), (30, 110)),
    Variant("washer", EUROPE, 0.25, (0.3, 1.2), (1700, 2350), (8, 35), (3, 12), (0.3, 1.5), (0.7, 4), 0.35,
            (50, 180), (2, 10), (25, 90), (30, 110)),
    Variant("washer", AMERICA, 0.6, (0.3, 1), (380, 850), (9, 18), (2, 3), (4, 10), (2, 6), 0.15, flutter_w=(10, 50)),
    Variant("dryer", EUROPE, 0.2, (0.2, 0.6), (1500, 2700), (15, 50), (3, 14), (2, 8), (0.7, 3), 0.3,
            (130, 260), (0, 0.3), (5, 12), (0, 8)),
    Variant("dryer", EUROPE, 0.15, (0.2, 0.6), (1300, 2600), (4, 12), (6, 20), (3, 10), (0.15, 0.7), 0.15,
            (100, 260), (0, 0.3), (5, 12), (0, 25)),  # its drum reverses
    Variant("dryer", EUROPE, 0.15, (0.2, 0.6), (1300, 2600), (25, 90), (1, 3), (2, 15), (0.5, 4), 0.4,
            (100, 260), (0, 0.3), (5, 15), (0, 25)),
    Variant("dryer", EUROPE, 0.1, (0.2, 0.8), (500, 950), (70, 150), sag=(-0.4, -0.1), flutter_w=(5, 25)),
    Variant("dryer", AMERICA, 0.7, (0.3, 1), (4200, 5900), (3, 25), (3, 25), (0.9, 4), (0.6, 3.5), 0.3,
            (200, 320), (0, 0.2), (3, 15), (0, 8)),
    Variant("oven", EUROPE, 0.65, (0.3, 1.1), (1800, 3100), (5, 15), (6, 28), (0.5, 2.2), (1, 4), 0.2, (0, 90)),
    Variant("oven", EUROPE, 0.3, (0.3, 1.1), (1700, 2700), (9, 25), (3, 10), (2, 6), (2, 8), 0.3, (0, 60)),
    Variant("oven", AMERICA, 0.6, (0.2, 0.8), (2400, 4000), (5, 14), (5, 25), (0.4, 2.2), (1.5, 6), 0.25),
    Variant("oven", ANY, 0.55, (0.5, 2), (1000, 2300), (0.5, 6), (8, 50), (0.1, 0.6), (0.15, 0.8), 0.25),  # a hob
    Variant("shower", EUROPE, 0.4, (0.7, 3), (7000, 10500), (4, 11), scatter=0.35),
    Variant("heater", EUROPE, 0.2, (0.5, 2), (2500, 3200), (20, 120), (1, 5), (4, 12), (20, 90)),  # of a water tank
    Variant("heater", AMERICA, 0.2, (3, 8), (3600, 4800), (6, 25), scatter=0.6),
    Variant("heater", ANY, 0.2, (0.3, 1.5), (700, 2100), (15, 180), (1, 12), (3, 12), (3, 12), 0.5),  # of a room
    Variant("hvac", AMERICA, 0.75, (0.6, 2), (1400, 4800), (7, 45), (4, 25), (5, 25), (7, 35), 0.35,
            sag=(-0.1, 0.03), ramp_s=(5, 120), taper_min=(0, 1.5)),
    Variant("hvac", AMERICA, 0.4, (0.7, 2), (330, 950), (5, 25), (4, 30), (4, 14), (7, 35), 0.25, ramp_s=(10, 120)),
    Variant("ev_charger", ANY, 0.3, (0.4, 1.3), (3000, 3900), (40, 240), scatter=0.55, sag=NONE, ramp_s=(3, 30),
            taper_min=(3, 25)),
    Variant("ev_charger", ANY, 0.15, (0.25, 1), (5800, 11000), (60, 300), scatter=0.5, sag=NONE, ramp_s=(3, 30),
            taper_min=(3, 40)),
    Variant("ev_charger", ANY, 0.04, (0.4, 1), (1300, 2400), (240, 600), scatter=0.4, sag=NONE, ramp_s=(3, 30)),
    Variant("iron", ANY, 0.5, (0.1, 0.4), (1000, 2600), (0.6, 1.5), (8, 40), (0.1, 0.5), (0.4, 1.5)),
    Variant("vacuum_cleaner", ANY, 0.7, (0.15, 0.6), (500, 1700), (2, 8), (1, 4), (1, 6), (0.5, 4), 0.6,
            flutter_w=(10, 60)),
    Variant("coffee_maker", ANY, 0.45, (0.7, 3), (750, 1500), (0.8, 8), (1, 10), (0.1, 0.6), (0.5, 6), 0.15),
    Variant("other", ANY, 0.6, (0.3, 1.5), (900, 2100), (1.5, 7), scatter=0.6),  # a hair dryer
    Variant("other", ANY, 1.0, (0.3, 3), (300, 1100), (0.5, 150), (1, 3), (0.5, 30), (1, 30), 0.8, flutter_w=(0, 20)),
)
# fmt: on

SWITCHED = ("kettle", "microwave", "toaster", "dishwasher", "washer", "dryer", "oven", "shower")  # none ever ramps
UNBOUNDED = ("hvac", "heater", "oven")  # in hard weather, or for a slow roast, these run for hours
LONGEST = 2.5  # deviations above the longest of a type's usual runs, and at least twice that


def variants(type: str | None) -> list[Variant]:
    return [variant for variant in CATALOGUE if variant.type == type]


def type_taken_for(device: Device) -> str | None:
    return device.type or device.suggestion or type_of(device.id)


def longest_run_s(device: Device, mode: str) -> float:
    """No appliance of its type stays in this mode for longer."""
    own = variants(type_taken_for(device))
    if not own or device.modes[mode].varying:
        return math.inf
    is_burst = device.modes[mode].power_w > device.largest_w / 2
    return max(
        each.longest_s(minutes)
        for each in own
        for minutes in ((each.first_min,) if is_burst else (each.first_min, each.rest_min, each.tail_min))
    )
