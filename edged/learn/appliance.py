"""One appliance's model, from traces of its power and the mains' changes meanwhile."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from edged.bank.changes import MAD_TO_SIGMA, Look
from edged.bank.starts import Starts
from edged.devices.device import OFF, Device, Mode, Switch
from edged.devices.dynamics import Dynamics
from edged.learn.arx import fit_start
from edged.learn.lesson import Fit
from edged.learn.modes import MOST_MODES, Trace, Visit, absorbed, find_visits
from edged.learn.switches import PRIOR_SPREAD, Sighting, centre_and_spread, fit_switch, match, rounded, sight
from edged.meter.frames import Floats

LONGEST_START_S = 1200.0
MOST_STARTS = 60  # more add nothing to a median
LIMITS = (0.6, 1.6)  # minimum and maximum power, as shares of the lowest and highest run seen
SCATTERS = (0.2, 0.4, 0.8, 1.6)
SESSION_SPREAD = 0.02
FLUTTER_SPREAD = 2.0
FEW = 3  # starts


def fit_appliance(
    id: str, standby_w: float, traces: Sequence[Trace], looks: Sequence[Look], *, watched: bool
) -> tuple[Fit, list[Sighting]]:
    """A `watched` appliance was used as it always is. One that was switched for the lesson says nothing of its habits."""
    runs = find_visits(traces)
    for _ in range(2):
        sightings = _sightings(runs, looks)
        plain = Starts([None] * MOST_MODES)
        for group in sightings.values():
            match(group, plain)
        runs = absorbed(
            runs, {v for group in sightings.values() for s in group if not s.change for v in (s.before, s.after)}
        )
    visits = [visit for run in runs for visit in run]
    count = max(visit.mode for visit in visits) + 1
    sightings = _sightings(runs, looks)
    rises = [
        [s for (low, high), group in sightings.items() if low < high == mode for s in group] for mode in range(count)
    ]
    stays = [[visit for visit in visits if visit.mode == mode] for mode in range(count)]
    levels_w = [0.0, *(_level_w(stays[mode]) for mode in range(1, count))]
    dynamics: list[Dynamics | None] = [None] * count
    for mode in range(1, count):
        if rises[mode]:
            dynamics[mode], levels_w[mode] = _start(rises[mode], levels_w)
    starts = Starts(dynamics)
    rises_w = {id_of(s.after): levels_w[s.after.mode] - levels_w[s.before.mode] for group in rises for s in group}
    for sighting in (sighting for group in sightings.values() for sighting in group):
        sighting.rise_w = rises_w.get(id_of(sighting.before), 0.0)
    matched = [sighting for group in sightings.values() for sighting in match(group, starts)]
    models_w = {id_of(visit): np.full(visit.end - visit.first, levels_w[visit.mode]) for visit in visits if visit.mode}
    for sighting in (sighting for group in rises for sighting in group):
        visit, rise_w = sighting.after, levels_w[sighting.after.mode] - levels_w[sighting.before.mode]
        ages_s = np.arange(visit.end - visit.first) * visit.trace.period_s
        models_w[id_of(visit)] += rise_w * starts.transient(visit.mode, ages_s, ages_s + visit.trace.period_s)

    names = [
        OFF,
        *(["on"] if count == 2 else [f"on_{rounded(level_w + standby_w, 2):.0f}w" for level_w in levels_w[1:]]),
    ]
    mains_w = _mains_levels(levels_w, matched) if watched else np.array(levels_w)
    shared_w = [0.0, *(_shared_w(mode, matched, mains_w[mode]) for mode in range(1, count))]
    flutter_w = [float(np.sqrt(max(min(_flutter_w(stay), _flutter_w(stay, True)) ** 2 - _flutter_w(stays[0]) ** 2, 0))) for stay in stays]
    wanders_w = [1.25 * float(np.minimum(np.abs(np.concatenate([[0], *(v.power_w - models_w.get(id_of(v), 0) for v in stay)])), level_w or np.inf).mean()) for stay, level_w in zip(stays, levels_w, strict=True)]
    wanders_w = [float(np.sqrt(max(w**2 - (0 if watched else 1.5 * wanders_w[0] ** 2), 0))) for w in wanders_w]
    least_w = np.maximum((0 if watched else SESSION_SPREAD) * mains_w, FLUTTER_SPREAD * np.array(wanders_w) * (np.array(flutter_w) > 0.02 * mains_w))
    total_s = sum(visit.lasts_s for visit in visits)
    modes = {}
    for mode, name in enumerate(names):
        following = {
            names[after]: fit_switch(
                group, float(np.hypot(shared_w[mode], shared_w[after])), watched or bool(mode and after)
            )
            for (before, after), group in sorted(sightings.items())
            if before == mode
        }
        if mode and not watched and OFF not in following:
            following[OFF] = Switch(seen=max(len(stays[mode]) // 3, 1))
        if watched and stays[mode] and count > 1 and not any(switch.after_s for switch in following.values()):
            # It was never seen to end, so it lasts longer than it was watched.
            after_s = (rounded(2 * sum(visit.lasts_s for visit in stays[mode])),)
            following = {
                to: switch.model_copy(update={"after_s": after_s})
                for to, switch in (following or {names[0 if mode else 1]: Switch()}).items()
            }
        figures: dict[str, object] = {"power_w": rounded(levels_w[mode] + standby_w, 4), "next": following}
        if watched:
            figures["share"] = rounded(sum(visit.lasts_s for visit in stays[mode]) / total_s)
        if mode:
            misses_w = [visit.power_w - models_w[id_of(visit)] for visit in stays[mode]]
            sizes_w = levels_w[mode] + np.array(
                [0, *np.quantile([np.median(miss_w) for miss_w in misses_w], (0.05, 0.95))]
            )
            figures |= {
                "mains_w": rounded(mains_w[mode], 4),
                "min_w": rounded(max(LIMITS[0] * sizes_w.min(), 0) + standby_w),
                "max_w": rounded(LIMITS[1] * sizes_w.max() + standby_w),
                "spread_w": rounded(
                    max(shared_w[mode], min(least_w[mode], 0.3 * mains_w[mode])) * levels_w[mode] / mains_w[mode]
                ),
                "wander_w": rounded(wanders_w[mode]),
                "flutter_w": rounded(flutter_w[mode]),
                "start": _with_scatter(dynamics[mode], [sighting for sighting in rises[mode] if sighting.change]),
            }
        modes[name] = Mode.model_validate(figures)

    reactive = next((sighting.change.reactive for sighting in matched if sighting.change), None)
    energy = sum(float(np.abs(visit.power_w).sum()) for visit in visits if visit.mode or watched)
    missed = sum(float(np.abs(v.power_w - models_w.get(id_of(v), 0)).sum()) for v in visits if v.mode or watched)
    switches = sum(map(len, sightings.values()))
    device = Device(id=id, reactive=reactive, beneath_w=rounded(np.median([min(s.change.power_w[0], s.change.power_w[-1]) for s in matched if s.change] or [0]), 2), modes=modes)
    explained = 1 - missed / (energy + 1e-9) if count > 1 else None
    return _judged(device, sum(map(len, rises)), switches, len(matched), explained, watched), matched


def _sightings(runs: Sequence[Sequence[Visit]], looks: Sequence[Look]) -> dict[tuple[int, int], list[Sighting]]:
    sightings: dict[tuple[int, int], list[Sighting]] = defaultdict(list)
    for run in runs:
        for before, after in pairwise(run):
            sightings[before.mode, after.mode].append(sight(before, after, looks))
    return sightings


def _flutter_w(visits: Sequence[Visit], of_mains: bool = False) -> float:
    """The noise that the detector would measure."""
    cells = [
        (v.trace.frames.house_w if of_mains else v.trace.power_w)[v.first : v.end - (v.end - v.first) % v.trace.cell].reshape(-1, v.trace.cell).mean(axis=1)
        for v in visits
    ]
    moves_w = np.concatenate([[0], *(np.abs(watts[2:] - watts[:-2]) for watts in cells)])
    return MAD_TO_SIGMA / 2**0.5 * float(np.median(moves_w))


def id_of(visit: Visit) -> tuple[float, int]:
    return visit.start_s, id(visit.trace)


def _judged(device: Device, starts: int, switches: int, matched: int, explained: float | None, watched: bool) -> Fit:
    note, usable = None, True
    if len(device.modes) == 1:
        usable = watched and device.standby_w >= 1
        note = "it never switched, so only its constant draw is known" if usable else "it never switched on"
    elif switches >= FEW and not matched:
        usable, note = False, "the mains shows none of its switches: is it behind the clamp, and do the clocks agree?"
    elif starts < FEW:
        note = "few starts were seen, so its model is broad; more recordings would sharpen it"
    elif matched < switches / 2:
        note = "most of its switches are lost in the rest of the house"
    return Fit(device.id, device if usable else None, switches, matched, explained, note)


def _level_w(visits: Sequence[Visit]) -> float:
    return max(float(np.median(np.concatenate([visit.power_w for visit in visits]))), 1.0)


def _start(rises: Sequence[Sighting], levels_w: Sequence[float]) -> tuple[Dynamics | None, float]:
    """The dynamics of a mode's median start, and the power at which they come to rest."""
    level_w, period_s = levels_w[rises[0].after.mode], rises[0].after.trace.period_s
    rises = [rise for rise in rises if 0.8 < rise.after.trace.period_s / period_s < 1.25]
    rises = rises[:: len(rises) // MOST_STARTS + 1]
    length = min(int(np.quantile([len(rise.after.power_w) for rise in rises], 0.6)), round(LONGEST_START_S / period_s))
    responses = np.full((len(rises), length), np.nan)
    for response, rise in zip(responses, rises, strict=True):
        from_w, power_w = levels_w[rise.before.mode], rise.after.power_w[:length]
        response[: len(power_w)] = (power_w - from_w) / max(level_w - from_w, 1)
    dynamics, gain = fit_start(np.nanmedian(responses, axis=0), period_s)
    from_w = float(np.median([levels_w[rise.before.mode] for rise in rises]))
    return (dynamics, max(from_w + gain * (level_w - from_w), 1.0)) if dynamics else (None, level_w)


def _with_scatter(dynamics: Dynamics | None, rises: Sequence[Sighting]) -> Dynamics | None:
    """With the scatter under which the starts that the mains showed are likeliest."""
    if dynamics is None or not rises:
        return dynamics
    options = [dynamics.model_copy(update={"scatter": scatter}) for scatter in SCATTERS[len(rises) < 10 :]]
    starts, every = Starts(options), np.arange(len(options))
    fit = sum(
        starts.fit(rise.change, rise.change.power_w, every).log_ratio for rise in rises[:MOST_STARTS] if rise.change
    )
    return options[int(np.argmax(fit))]


def _mains_levels(levels_w: Sequence[float], matched: Sequence[Sighting]) -> Floats:
    """Each mode's size in the mains: the sizes whose differences best fit the steps, leaning on the plug's."""
    groups: Mapping[tuple[int, int], list[float]] = defaultdict(list)
    for sighting in matched:
        groups[sighting.before.mode, sighting.after.mode].append(sighting.step_w)
    unit = np.eye(len(levels_w))
    rows = [
        0.2 * unit,
        *(np.sqrt(len(steps)) * (unit[[after]] - unit[[before]]) for (before, after), steps in groups.items()),
    ]
    targets = [*(0.2 * np.array(levels_w)), *(np.sqrt(len(steps)) * np.median(steps) for steps in groups.values())]
    mains_w = np.append(0, np.linalg.lstsq(np.vstack(rows)[:, 1:], targets)[0])
    return np.maximum(mains_w, 0.5 * np.array(levels_w))


def _shared_w(mode: int, matched: Sequence[Sighting], mains_w: float) -> float:
    """The spread between runs: the part of a step up that comes back in the step down."""
    usual: Mapping[tuple[int, int], list[float]] = defaultdict(list)
    for sighting in matched:
        usual[sighting.before.mode, sighting.after.mode].append(sighting.step_w)
    usual_w = {kind: float(np.median(steps)) for kind, steps in usual.items()}
    into = {id_of(s.after): s.step_w - usual_w[s.before.mode, mode] for s in matched if s.after.mode == mode}
    out_of = {id_of(s.before): usual_w[mode, s.after.mode] - s.step_w for s in matched if s.before.mode == mode}
    prior_w = 0.7 * PRIOR_SPREAD * mains_w
    if not out_of and into:  # only starts were recorded; a stop takes away what the start added
        return 0.9 * centre_and_spread(np.array(list(into.values())), np.zeros(len(into)), prior_w)[1]
    pairs = np.array([(into[key], out_of[key]) for key in into if key in out_of]).reshape(-1, 2)
    if not len(pairs):
        return prior_w
    together, apart = (
        centre_and_spread(pairs @ signs / 2, np.zeros(len(pairs)), prior)[1]
        for signs, prior in (((1, 1), prior_w), ((1, -1), prior_w / 2))
    )
    return float(np.sqrt(max(together**2 - apart**2, 0)))
