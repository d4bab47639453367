"""One appliance's model, from its stays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.edges import SMALLEST_W
from edged.nilm.bank.observations import SIGNED
from edged.nilm.devices.device import MAX_MODES, OFF, Device, Mode, Switch
from edged.nilm.learn.figures import apart, rounded
from edged.nilm.learn.lesson import Fit
from edged.nilm.learn.profiles import Profile
from edged.nilm.learn.programmes import CLEAR_W, LONGEST_PAUSE_S, phases
from edged.nilm.learn.programmes import HEATER_W as HEATER_LEAST_W
from edged.nilm.learn.stays import Stay, switches, typical_w
from edged.nilm.learn.steps import fit_switch, fit_varying_switch, mains_levels_w, measure, prior_spread_w, run_spread_w
from edged.nilm.learn.varying import VaryingRange

LIMITS = (0.6, 1.6)  # minimum and maximum power, as shares of the lowest and highest run seen
SESSION_SPREAD = 0.02  # runs on one day share its voltage, so they spread less than later ones will
FLUCTUATING = 0.02  # a mode that flutters by this share draws what its work asks for
FLUCTUATING_SPREAD = 0.4  # so until many are seen, its runs are thought to differ by this share
HEATER_W, HEATER_VAR_PER_W = 100.0, 0.15  # a steady load this large, with less reactive power than this, is a heater
FEW = 3  # starts
TIMES = 9  # a dwell is summed up by this many typical times
LONG_WAIT_S = 3600.0

State = tuple[int, int]
"""A phase, and a mode within it."""


@dataclass(frozen=True)
class StayHistory:
    """An appliance that was `watched` was used as always. One that was switched for a lesson shows no habits."""

    stays: Sequence[Stay]
    flutters: Sequence[Floats] = ()  # from, until and watts, in each signal that shows the appliance
    standby_w: float = 0.0
    watched: bool = True
    ranges: Mapping[int, VaryingRange] = field(default_factory=dict)  # of the modes that vary
    longest_pause_s: float = LONGEST_PAUSE_S


def fit_device(id: str, history: StayHistory) -> Fit:
    model = _Model(history)
    count = sum(map(len, model.steps.values()))
    edges = [stay.edge for stay in history.stays if stay.edge]
    kind = next((edge.reactive for edge in edges if edge.reactive), None)
    reactive = None if kind is None else "signed" if kind == SIGNED else "non_active"
    device = Device.model_validate({"id": id, "reactive": reactive, "modes": model.modes()})
    note, usable = None, True
    if len(device.modes) == 1:
        usable = history.watched and history.standby_w >= 1
        note = "it never switched, so only its constant draw is known" if usable else "it never switched on"
    elif count >= FEW and not edges and not history.ranges and max(model.levels_w) > 2 * SMALLEST_W:
        note = "the mains shows none of its switches: is it behind the clamp, and do the clocks agree?"
        usable = history.watched and history.standby_w >= 1
        device = Device(id=id, modes={OFF: Mode(power_w=history.standby_w)})
    elif sum(len(alike) for (before, after), alike in model.steps.items() if after > before) < FEW:
        note = "few starts were seen, so its model is broad; more recordings would sharpen it"
    elif len(edges) < count / 2 and not history.ranges:
        note = "most of its switches are lost in the rest of the house"
    return Fit(
        id,
        device if usable else None,
        count,
        len(edges),
        model.explained(),
        note,
        history.stays if history.watched else (),
    )


class _Model:
    """Lists are by mode."""

    def __init__(self, history: StayHistory) -> None:
        self._history = history
        stays, watched = history.stays, history.watched
        by_mode = [[stay for stay in stays if stay.mode == mode] for mode in range(max(s.mode for s in stays) + 1)]
        typical = [0.0, *map(typical_w, by_mode[1:])]
        rises = defaultdict(list)
        for before, after in switches(stays):
            if after.mode > before.mode and after.mode not in history.ranges:
                rises[after.mode].append((after, typical[before.mode]))
        self._profiles = [Profile(own, rises[mode], watched=watched) for mode, own in enumerate(by_mode)]
        self.levels_w = [profile.level_w for profile in self._profiles]
        self._is_programme = (
            watched and not history.ranges and any(phases(stays, self.levels_w, history.longest_pause_s))
        )
        self._soft = {
            mode
            for mode, profile in enumerate(self._profiles)
            if mode
            and self._is_programme
            and profile.level_w < HEATER_LEAST_W
            and profile.miss_w > 0.25 * profile.level_w
        }
        for before, after in switches(stays):
            if {before.mode, after.mode} <= {0, *self._soft}:
                after.edge = None
        self.steps = measure(stays, self._profiles)
        fixed = {pair: alike for pair, alike in self.steps.items() if history.ranges.keys().isdisjoint(pair)}
        self._mains_w: list[float] = (
            mains_levels_w(self.levels_w, fixed, self._soft) if watched else np.array(self.levels_w)
        ).tolist()
        self._flutters_w = [self._flutter_w(mode) for mode in range(len(by_mode))]
        self._spreads_w = [0.0, *(run_spread_w(m, fixed, self._prior_spread_w(m)) for m in range(1, len(by_mode)))]

    def explained(self) -> float | None:
        """The share of its running energy that its switched modes' levels account for."""
        running = [profile for mode, profile in enumerate(self._profiles) if mode and mode not in self._history.ranges]
        energy = sum(profile.time_s * profile.level_w for profile in running)
        return 1 - sum(profile.time_s * profile.miss_w for profile in running) / energy if energy else None

    def modes(self) -> dict[str, Mode]:
        history = self._history
        states = [(0, stay.mode) for stay in history.stays]
        if history.watched and not history.ranges:
            by_phase = list(
                zip(phases(history.stays, self.levels_w, history.longest_pause_s), (m for _, m in states), strict=True)
            )
            states = by_phase if len(set(by_phase)) < MAX_MODES else states
        names = self._names(sorted({(0, 0), *states}))
        times_s: dict[State, float] = defaultdict(float)
        exits: dict[State, dict[State, list[Stay]]] = defaultdict(lambda: defaultdict(list))
        for index, (stay, state) in enumerate(zip(history.stays, states, strict=True)):
            times_s[state] += stay.lasts_s
            if index and stay.follows:
                exits[states[index - 1]][state].append(history.stays[index - 1])
        sizes = [self._size(mode) for mode in range(len(self._profiles))]
        ways = {pair: self._switch(*pair) for pair in self.steps}
        modes = {}
        for state, name in names.items():
            following = {}
            for to, stays in sorted(exits[state].items()):
                timed = history.watched or bool(state[1] and to[1])  # the steps of a programme are its own
                update = {"seen": len(stays), "after_s": _typical_times_s(stays) if timed else ()}
                following[names[to]] = ways[state[1], to[1]].model_copy(update=update)
            share = rounded(times_s[state] / sum(times_s.values())) if history.watched else None
            following = self._completed(following, state, times_s[state], list(names.values()))
            modes[name] = sizes[state[1]].model_copy(update={"share": share, "next": following})
        return modes

    def _names(self, states: Sequence[State]) -> dict[State, str]:
        names: dict[State, str] = {}
        for phase, mode in states:
            stem = f"on_{self.levels_w[mode] + self._history.standby_w:.0f}w" if len(self.levels_w) > 2 else "on"
            stem = stem if mode else "pause" if phase else OFF
            repeats = sum(name == stem or name.startswith(f"{stem}_") for name in names.values())
            names[phase, mode] = f"{stem}_{repeats + 1}" if repeats else stem
        return names

    def _completed(
        self, following: dict[str, Switch], state: State, time_s: float, names: list[str]
    ) -> dict[str, Switch]:
        mode = state[1]
        if not self._history.watched:
            return {OFF: Switch(seen=max(len(self._profiles[mode].stays) // 3, 1))} | following if mode else following
        if time_s and len(names) > 1 and not any(switch.after_s for switch in following.values()):
            # It was never seen from end to end, so it lasts longer than it was watched.
            following = following or {names[0 if any(state) else 1]: Switch()}
            return {to: way.model_copy(update={"after_s": (rounded(2 * time_s),)}) for to, way in following.items()}
        return following

    def _switch(self, before: int, after: int) -> Switch:
        steps = self.steps[before, after]
        if before in self._history.ranges or after in self._history.ranges:
            return fit_varying_switch(steps)
        plug_w = self.levels_w[after] - self.levels_w[before] if self._history.watched else 0
        switch = fit_switch(steps, plug_w, float(np.hypot(self._spreads_w[before], self._spreads_w[after])))
        if (self._is_programme and max(self.levels_w[before], self.levels_w[after]) < CLEAR_W) or {before, after} <= {
            0,
            *self._soft,
        }:
            least = 0.95 if self._soft & {before, after} else 0.7
            return switch.model_copy(update={"missed": max(switch.missed, least)})
        return switch

    def _size(self, mode: int) -> Mode:
        profile, standby_w, watched = self._profiles[mode], self._history.standby_w, self._history.watched
        level_w, mains_w = profile.level_w, self._mains_w[mode]
        power_w = rounded(level_w + standby_w, 5)
        if not mode:
            return Mode(power_w=power_w)
        if span := self._history.ranges.get(mode):
            return Mode(
                power_w=power_w,
                min_w=min(rounded(span.low_w + standby_w), power_w),
                max_w=max(rounded(span.high_w + standby_w), power_w),
                spread_w=rounded(span.spread_w),
                wander_w=rounded(50 + 0.03 * level_w),
                varying=span.varying,
            )
        # On a live background, the rest of the house strays too.
        wander_w = 1.25 * apart(profile.miss_w, 0 if watched else 1.2 * self._profiles[0].miss_w)
        spread_w = self._spreads_w[mode] * level_w / mains_w
        low_w, high_w = np.quantile([stay.level_w for stay in profile.stays], (0.05, 0.95))
        is_heater = level_w > HEATER_W and self._flutters_w[mode] < FLUCTUATING * level_w
        return Mode(
            power_w=power_w,
            mains_w=rounded(mains_w, 4) if watched else None,
            min_w=rounded(LIMITS[0] * max(min(low_w, level_w - 2 * spread_w), 0) + standby_w),
            max_w=rounded(LIMITS[1] * max(high_w, level_w + 2 * spread_w) + standby_w),
            spread_w=rounded(max(spread_w, 0 if watched else SESSION_SPREAD * level_w)),
            wander_w=rounded(wander_w),
            flutter_w=rounded(self._flutters_w[mode]),
            rated_v=_rated_v(profile.stays) if is_heater else None,
            start=profile.dynamics,
        )

    def _prior_spread_w(self, mode: int) -> float:
        level_w, mains_w = self.levels_w[mode], self._mains_w[mode]
        is_heater = self._is_programme and level_w > HEATER_LEAST_W  # its flutter is the drum's
        if self._flutters_w[mode] > FLUCTUATING * level_w and not is_heater:
            return FLUCTUATING_SPREAD * mains_w
        return prior_spread_w(mains_w, level_w)

    def _flutter_w(self, mode: int) -> float:
        """What the detector would measure. A drum that shows only at the plug is of no use in the mains."""
        if not self._history.flutters:
            return 0.0
        resting_w = _median_during(self._history.flutters[0], self._profiles[0].stays)
        own_w = apart(
            min(_median_during(each, self._profiles[mode].stays) for each in self._history.flutters), resting_w
        )
        return own_w if own_w > resting_w else 0.0


def _median_during(samples: Floats, stays: Sequence[Stay]) -> float:
    edges_s = np.array([(stay.start_s, stay.end_s) for stay in stays]).ravel()
    first, last = edges_s.searchsorted(samples[:, :2]).T
    during = samples[(first == last) & (first % 2 == 1), 2]
    return float(np.median(during)) if len(during) else 0.0


def _rated_v(stays: Sequence[Stay]) -> float | None:
    """The voltage at which it was measured, if it is a heater."""
    rises = [stay.edge for stay in stays if stay.edge and stay.edge.step_w > 0 and stay.edge.reactive]
    figures = [(rise.voltage_v, abs(rise.step_var) / rise.step_w) for rise in rises if rise.voltage_v > 0]
    voltage_v, var_per_w = np.median(figures or [(0, np.inf)], axis=0)
    return rounded(voltage_v, 4) if var_per_w < HEATER_VAR_PER_W else None


def _typical_times_s(stays: Sequence[Stay]) -> tuple[float, ...]:
    """A long wait that began before the recording did is, on average, twice what was seen of it."""
    lasts_s = [stay.lasts_s for stay in stays if stay.follows]
    lasts_s += [2 * stay.lasts_s for stay in stays if not stay.follows and not stay.mode and stay.lasts_s > LONG_WAIT_S]
    lasts_s.sort()
    count = min(len(lasts_s), TIMES)
    return tuple(rounded(max(lasts_s[(2 * index + 1) * len(lasts_s) // (2 * count)], 0.1)) for index in range(count))
