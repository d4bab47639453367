"""One appliance's model, from traces of its power and the mains' changes meanwhile."""

from collections.abc import Sequence

import numpy as np

from edged.nilm.bank.evidence import SUREST_START
from edged.nilm.bank.looks import Change, Look
from edged.nilm.bank.starts import Starts
from edged.nilm.devices.device import OFF, Device, Mode, Switch
from edged.nilm.devices.dynamics import Dynamics
from edged.nilm.learn.figures import apart, rounded
from edged.nilm.learn.lesson import Fit
from edged.nilm.learn.modes import Visit, absorbed, find_courses, supported
from edged.nilm.learn.profile import MOST_VISITS, Profile
from edged.nilm.learn.sightings import Sightings, measure, sight
from edged.nilm.learn.stretches import Trace
from edged.nilm.learn.switches import fit_switch, mains_levels_w, prior_spread_w, run_spread_w

LIMITS = (0.6, 1.6)  # minimum and maximum power, as shares of the lowest and highest run seen
SCATTERS = (0.2, 0.4, 0.8, 1.6)  # the least is believed only of many starts
ODDS = np.array([0.05, 0.1, 0.2, 0.4, 0.7])  # before any example, one start in four is thought odd
SESSION_SPREAD = 0.02  # runs on one day share its voltage, so they spread less than later ones will
FLUCTUATING = 0.02  # a mode that flutters by this share draws what its work asks for
FLUCTUATING_SPREAD = 0.4  # so until many are seen, its runs are thought to differ by this share
HEATER_W, HEATER_VAR_PER_W = 100.0, 0.15  # a steady load this large, with less reactive power than this, is a heater
FEW, MANY = 3, 10  # starts


class Appliance:
    """One that was `watched` was used as it always is. One that was switched for the lesson shows no habits."""

    def __init__(self, standby_w: float, traces: Sequence[Trace], looks: Sequence[Look], *, watched: bool) -> None:
        self._standby_w, self._watched = standby_w, watched
        courses = find_courses(traces)
        for _ in range(2):  # absorbing a visit may lay its neighbour open to the same
            courses = absorbed(courses, set(_beside(sight(courses, looks), seen=False)))
        courses = supported(courses, _beside(sight(courses, looks), seen=True))
        self._sightings = sight(courses, looks)
        self._every = [sighting for alike in self._sightings.values() for sighting in alike]
        self.changes = [sighting.change for sighting in self._every if sighting.change]
        shown = {sighting.after: sighting.change for sighting in self._every if sighting.change and watched}
        self._profile = profile = Profile([visit for course in courses for visit in course], shown)
        measure(self._every, profile)
        self._mains_w = mains_levels_w(profile.levels_w, self._sightings) if watched else np.array(profile.levels_w)
        self._spreads_w = [0.0, *map(self._run_spread_w, range(1, len(profile.stays)))]
        running = [f"on_{level_w + standby_w:.0f}w" for level_w in profile.levels_w[1:]]
        self._names = [OFF, *(["on"] if len(running) == 1 else running)]

    def fit(self, id: str) -> Fit:
        reactive = next((change.reactive for change in self.changes if change.reactive), None)
        device = Device(
            id=id, reactive=reactive, modes={name: self._mode(mode) for mode, name in enumerate(self._names)}
        )
        switches, seen = len(self._every), len(self.changes)
        note, usable = None, True
        if len(self._names) == 1:
            usable = self._watched and self._standby_w >= 1
            note = "it never switched, so only its constant draw is known" if usable else "it never switched on"
        elif switches >= FEW and not seen:
            usable, note = (
                False,
                "the mains shows none of its switches: is it behind the clamp, and do the clocks agree?",
            )
        elif sum(sighting.after.rose for sighting in self._every) < FEW:
            note = "few starts were seen, so its model is broad; more recordings would sharpen it"
        elif seen < switches / 2:
            note = "most of its switches are lost in the rest of the house"
        return Fit(id, device if usable else None, switches, seen, self._profile.explained, note)

    def _mode(self, mode: int) -> Mode:
        profile, standby_w = self._profile, self._standby_w
        level_w, mains_w = profile.levels_w[mode], float(self._mains_w[mode])
        times_s = [sum(visit.lasts_s for visit in stays) for stays in profile.stays]
        share = rounded(times_s[mode] / sum(times_s)) if self._watched else None
        power_w, following = rounded(level_w + standby_w, 5), self._following(mode, times_s[mode])
        if not mode:
            return Mode(power_w=power_w, share=share, next=following)
        # On a live background, the rest of the house strays too.
        wander_w = 1.25 * apart(profile.mean_miss_w(mode), 0 if self._watched else 1.2 * profile.mean_miss_w(0))
        flutter_w, spread_w = profile.flutter_w(mode), self._spreads_w[mode] * level_w / mains_w
        low_w, high_w = np.quantile([np.median(miss_w) for miss_w in profile.misses_w[mode]], (0.05, 0.95))
        rises = [s.change for s in self._every if s.change and s.after.mode == mode and s.after.rose]
        return Mode(
            power_w=power_w,
            mains_w=rounded(mains_w, 4) if self._watched else None,
            min_w=rounded(LIMITS[0] * max(level_w + min(low_w, -2 * spread_w), 0) + standby_w),
            max_w=rounded(LIMITS[1] * (level_w + max(high_w, 2 * spread_w)) + standby_w),
            spread_w=rounded(max(spread_w, 0 if self._watched else SESSION_SPREAD * level_w)),
            wander_w=rounded(wander_w),
            flutter_w=rounded(flutter_w),
            rated_v=_rated_v(rises) if level_w > HEATER_W and flutter_w < FLUCTUATING * level_w else None,
            share=share,
            start=_with_scatter(profile.dynamics[mode], rises),
            next=following,
        )

    def _run_spread_w(self, mode: int) -> float:
        level_w, mains_w = self._profile.levels_w[mode], float(self._mains_w[mode])
        fluctuating = self._profile.flutter_w(mode) > FLUCTUATING * level_w
        return run_spread_w(
            mode, self._sightings, FLUCTUATING_SPREAD * mains_w if fluctuating else prior_spread_w(mains_w, level_w)
        )

    def _following(self, mode: int, time_s: float) -> dict[str, Switch]:
        levels_w, following = self._profile.levels_w, {}
        for (before, after), alike in self._sightings.items():
            if before == mode:
                shared_w = float(np.hypot(self._spreads_w[mode], self._spreads_w[after]))
                timed = self._watched or bool(mode and after)  # the steps of a programme are its own
                following[self._names[after]] = fit_switch(
                    alike, levels_w[after] - levels_w[mode] if self._watched else 0, shared_w, timed
                )
        if not self._watched:
            return {OFF: Switch(seen=max(len(self._profile.stays[mode]) // 3, 1))} | following if mode else following
        if time_s and len(self._names) > 1 and not any(switch.after_s for switch in following.values()):
            # It was never seen from end to end, so it lasts longer than it was watched.
            following = following or {self._names[0 if mode else 1]: Switch()}
            return {
                to: switch.model_copy(update={"after_s": (rounded(2 * time_s),)}) for to, switch in following.items()
            }
        return following


def _beside(sightings: Sightings, *, seen: bool) -> list[Visit]:
    """The visits on each side of the switches that the mains showed, or did not."""
    chosen = [sighting for alike in sightings.values() for sighting in alike if bool(sighting.change) == seen]
    return [visit for sighting in chosen for visit in (sighting.before, sighting.after)]


def _rated_v(rises: Sequence[Change]) -> float | None:
    """The voltage at which it was measured, if it is a heater."""
    figures = [
        (rise.voltage_v, abs(rise.step_var) / rise.step_w) for rise in rises if rise.reactive and rise.voltage_v > 0
    ]
    voltage_v, var_per_w = np.median(figures or [(0, np.inf)], axis=0)
    return rounded(voltage_v, 4) if var_per_w < HEATER_VAR_PER_W else None


def _with_scatter(dynamics: Dynamics | None, rises: Sequence[Change]) -> Dynamics | None:
    """With the scatter, and the share of odd ones, under which the starts that the mains showed are likeliest."""
    if dynamics is None or not (rises := rises[:MOST_VISITS]):
        return dynamics
    options = [dynamics.model_copy(update={"scatter": scatter}) for scatter in SCATTERS[len(rises) < MANY :]]
    fits = Starts(options).fit(rises, np.ones((len(rises), len(options)), bool))
    ratios = np.exp(np.minimum(fits.log_ratio, SUREST_START))[:, :, None]
    likelihood = np.log((1 - ODDS) * ratios + ODDS).sum(axis=0) + np.log(ODDS) + 3 * np.log(1 - ODDS)
    option, odd = np.unravel_index(likelihood.argmax(), likelihood.shape)
    return options[option].model_copy(update={"odd": float(ODDS[odd])})
