"""An entity's state, and what it is worth in our units."""

import math
import re
from dataclasses import dataclass

FROZEN_S = 1800.0  # no supply that is at work reads the same for so long
WATTS = {"mW": 1e-3, "W": 1.0, "kW": 1e3, "MW": 1e6, "VA": 1.0, "kVA": 1e3}
KILOWATT_HOURS = {"Wh": 1e-3, "kWh": 1.0, "MWh": 1e3}
CELSIUS = {"°C": (0.0, 1.0), "°F": (32.0, 5 / 9), "K": (273.15, 1.0)}  # its value at freezing, and the size of a degree
HUNDREDTHS = {"p", "c", "ct", "cent", "cents", "¢", "öre", "øre", "ore", "rp", "gr", "snt"}  # of a currency


@dataclass(frozen=True, slots=True)
class EntityState:
    entity: str
    text: str
    unit: str = ""
    name: str = ""

    @property
    def number(self) -> float | None:
        """None while it is `unavailable` or `unknown`."""
        try:
            number = float(self.text)
        except ValueError:
            return None
        return number if math.isfinite(number) else None

    @property
    def power_w(self) -> float | None:
        return None if self.number is None or self.unit not in WATTS else self.number * WATTS[self.unit]

    @property
    def price_per_kwh(self) -> float | None:
        """In whole units of the currency."""
        money, _, energy = self.unit.partition("/")
        money = money.strip()
        energy = energy.strip()
        parts = 100 if money.lower() in HUNDREDTHS else 1
        is_money = parts > 1 or re.fullmatch(r"[A-Z]{3}|[A-Z]{0,2}[$€£¥]|kr\.?|zł|Kč", money)  # not g/kWh of carbon
        if self.number is None or energy not in KILOWATT_HOURS or not is_money:
            return None
        return self.number / KILOWATT_HOURS[energy] / parts

    @property
    def temperature_c(self) -> float | None:
        if self.number is None or self.unit not in CELSIUS:
            return None
        freezing, degree_c = CELSIUS[self.unit]
        return (self.number - freezing) * degree_c
