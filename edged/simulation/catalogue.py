"""Kinds of appliance: how each starts, what programme it follows and when people use it. The figures are made up."""

from dataclasses import dataclass

MINUTE_S = 60.0


@dataclass(frozen=True, slots=True)
class PowerCurve:
    """P(t) = power_w (1 + inrush exp(-t / inrush_s) + warm_up exp(-t / warm_up_s))."""

    power_w: float
    var_per_w: float = 0.0
    inrush: float = 0.0  # negative for a soft start
    inrush_s: float = 0.1
    warm_up: float = 0.0
    warm_up_s: float = 10.0
    ripple: float = 0.0  # the share by which it wanders: a drum, a processor, a picture
    resistive: bool = False  # follows the square of the voltage


@dataclass(frozen=True, slots=True)
class ProgrammeStep:
    load: PowerCurve | None  # None is a pause
    duration_s: float
    spread: float = 0.1  # of the duration's logarithm


@dataclass(frozen=True, slots=True)
class ApplianceKind:
    type: str
    programme: tuple[ProgrammeStep, ...]
    runs_per_day: float = 0.0  # 0 for a thermostat, which repeats its programme all day
    hours: tuple[float, ...] = ()  # around which runs start
    standby_w: float = 0.0


def _heater(power_w: float, warm_up: float = 0.02, warm_up_s: float = 4.0) -> PowerCurve:
    return PowerCurve(power_w, warm_up=warm_up, warm_up_s=warm_up_s, resistive=True)


def _minutes(load: PowerCurve | None, minutes: float, spread: float = 0.1) -> ProgrammeStep:
    return ProgrammeStep(load, minutes * MINUTE_S, spread)


_FRIDGE = PowerCurve(92, 0.7, inrush=7.0, inrush_s=0.35, warm_up=0.22, warm_up_s=70)
_FREEZER = PowerCurve(138, 0.45, inrush=4.5, inrush_s=0.6, warm_up=0.12, warm_up_s=120)
_MAGNETRON = PowerCurve(1280, 0.25, inrush=-0.8, inrush_s=1.1, warm_up=0.05, warm_up_s=40)
_PUMP = PowerCurve(68, 0.8, inrush=2.0, inrush_s=0.2)
_DRUM = PowerCurve(170, 0.9, inrush=1.5, inrush_s=0.3, ripple=0.25)
_SPIN = PowerCurve(430, 0.6, inrush=-0.6, inrush_s=12, ripple=0.08)
_TUMBLE = PowerCurve(195, 0.75, inrush=3.5, inrush_s=0.4, ripple=0.02)
_OVEN = _heater(2420, 0.03, 20)

KNOWN = (
    ApplianceKind("fridge", (_minutes(_FRIDGE, 17), _minutes(None, 29, 0.15))),
    ApplianceKind("kettle", (_minutes(_heater(2850, 0.01), 2.3, 0.25),), 5, (7.2, 10.5, 15.5, 20.5)),
    ApplianceKind("microwave", (_minutes(_MAGNETRON, 2, 0.5),), 2.5, (7.8, 12.6, 18.8), standby_w=2),
    ApplianceKind(
        "dishwasher",
        (
            _minutes(_PUMP, 9),
            _minutes(PowerCurve(1980, 0.03, warm_up=0.02, resistive=True), 14),
            _minutes(_PUMP, 32),
            _minutes(PowerCurve(1980, 0.03, warm_up=0.02, resistive=True), 11),
            _minutes(_PUMP, 6),
        ),
        0.8,
        (20.6,),
        standby_w=1,
    ),
    ApplianceKind(
        "washer",
        (
            _minutes(_DRUM, 5),
            _minutes(PowerCurve(2180, 0.07, ripple=0.02, resistive=True), 13, 0.2),
            _minutes(_DRUM, 38, 0.15),
            _minutes(None, 1),
            _minutes(_SPIN, 8),
        ),
        0.7,
        (9.0, 17.5),
        standby_w=1,
    ),
    ApplianceKind("toaster", (_minutes(_heater(880, 0.07, 1.5), 2.4, 0.15),), 1.5, (7.4, 8.2)),
    ApplianceKind(
        "oven", (_minutes(_OVEN, 10), *(_minutes(None, 3.5), _minutes(_OVEN, 1.4)) * 7), 0.8, (18.0,), standby_w=2
    ),
    ApplianceKind("freezer", (_minutes(_FREEZER, 23), _minutes(None, 48, 0.15))),
    ApplianceKind(
        "tv",
        (_minutes(PowerCurve(115, -0.3, -0.7, 2.5, ripple=0.06), 105, 0.35),),
        1.8,
        (13.0, 19.5, 21.0),
        standby_w=1,
    ),
    ApplianceKind(
        "dryer",
        (
            *(_minutes(PowerCurve(1620, 0.09, 0.4, 0.4, resistive=True), 12), _minutes(_TUMBLE, 2.5)) * 4,
            _minutes(_TUMBLE, 6),
        ),
        0.5,
        (11.0, 19.0),
    ),
)

UNKNOWN = (
    ApplianceKind("ceiling_light", (_minutes(PowerCurve(42, -0.4), 50, 0.7),), 5, (6.8, 18.5, 21.5)),
    ApplianceKind(
        "halogen_light",
        (_minutes(PowerCurve(160, inrush=2.5, inrush_s=0.05, resistive=True), 12, 0.8),),
        5,
        (7, 19, 22.5),
    ),
    ApplianceKind("laptop", (_minutes(PowerCurve(48, -0.5, ripple=0.25), 110, 0.5),), 2, (9.5, 14.5)),
    ApplianceKind("vacuum_cleaner", (_minutes(PowerCurve(720, 0.3, 1.8, 0.3, ripple=0.03), 9, 0.5),), 0.4, (11.0,)),
    ApplianceKind("hair_dryer", (_minutes(_heater(1450), 4, 0.4),), 0.6, (7.5,)),
)
