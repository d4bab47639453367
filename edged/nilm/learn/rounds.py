"""A lesson's rounds of "on now... off now", followed in the mains. Time is that of the frames.

A round is kept if the house ends where it began, and if its step agrees with the other rounds'. Whatever else
switches meanwhile breaks the first rule, and whatever switches in the same instant both times breaks the second.
"""

from typing import Literal, NamedTuple

import numpy as np

from edged.meter.frames import Frames
from edged.nilm.bank.edges import least_step_w
from edged.nilm.bank.observations import SLOWEST_S

Prompt = Literal["wait", "on", "hold", "off", "enough", "failed"]

WANTED, FEWEST, MOST_TRIES = 3, 2, 9
LEVEL_S, LEVEL_FRAMES = 1.0, 1  # the level of the moment is taken over the longer of each pair
REST_S, REST_FRAMES = 4.0, 3  # the house is watched at rest before and after each round
HOLD_S, HOLD_FRAMES = 8.0, 3
LONGEST_RUN_S = 120.0  # what has not gone off by then was not switched by the owner
PATIENCE_S = 600.0
SIGMAS = 4.0
FALLEN = 0.6  # the share of its step by which the house falls when the appliance goes off
RETURN_SHARE = 0.004  # of the step: the sagging voltage moves the other loads a little
CLEAR = 3.0  # a step must be this many times what the house moves by itself
AGREEMENT = 0.03  # between the steps of two rounds, beyond the appliance's own unsteadiness


class Round(NamedTuple):
    frames: Frames
    step_w: float
    slack_w: float


class Rounds:
    def __init__(self) -> None:
        self.prompt: Prompt = "wait"
        self.remark = ""  # on the last round, or why the lesson failed
        self.step_w = 0.0
        self._rounds: list[Round] = []
        self._frames = Frames.join([])
        self._tries = 0
        self._prompted_s = self._began_s = self._on_s = self._off_s = np.nan
        self._base_w = self._threshold_w = self._top_w = 0.0

    @property
    def kept(self) -> list[Round]:
        """The largest set of rounds that agree; of two such sets, the later."""
        sets = [
            [b for b in self._rounds if abs(a.step_w - b.step_w) <= max(a.slack_w, b.slack_w)] for a in self._rounds
        ]
        return max(reversed(sets), key=len, default=[])

    def feed(self, frames: Frames) -> None:
        for index in range(len(frames)):
            if self.prompt in ("enough", "failed"):
                return
            self._take(frames[index : index + 1])

    def _take(self, frame: Frames) -> None:
        now_s = frame.time_s.item(0)
        if np.isnan(self._began_s):
            self._began_s = self._prompted_s = now_s
        elif frame.after_gap[0]:
            self._begin_again("The readings broke off for a moment, so that round begins again.")
        self._frames = Frames.join([self._frames, frame])
        if frame.span_s[0] > SLOWEST_S:
            self._fail("The node's readings are too far apart to show a switch.")
        elif now_s - self._began_s > PATIENCE_S:
            unrest = "The house did not keep still. Try at a quieter time, or state the wattage."
            self._fail(unrest if self.prompt == "wait" else "Nothing was seen to switch. Is it behind the clamp?")
        else:
            {"wait": self._await_rest, "on": self._await_rise}.get(self.prompt, self._await_fall)(now_s)

    def _await_rest(self, now_s: float) -> None:
        rest = self._latest(REST_S, REST_FRAMES)
        if len(rest) < REST_FRAMES or now_s - self._prompted_s < REST_S or rest.time_s[0] < self._prompted_s:
            return
        level_w = float(np.median(rest.house_w))
        noise_w = float(np.median(np.abs(rest.house_w - level_w))) * 1.5 if len(rest) > 2 * REST_FRAMES else 0.0
        least_w = least_step_w(level_w, float(rest.doubt_w.max()))
        if np.ptp([np.median(third) for third in np.array_split(rest.house_w, 3)]) > least_w:
            self._frames = self._frames if self._off_s > 0 else rest
            return
        if self._off_s > 0:
            self._judge(level_w)
        self._base_w, self._threshold_w = level_w, max(least_w, min(SIGMAS * noise_w, SIGMAS * least_w))
        if len(self.kept) >= WANTED:
            self.prompt = "enough"
        elif self._tries >= MOST_TRIES:
            self._fail("Too much else is switching. Try at a quieter time, or state the wattage.")
        else:
            self._frames, self._off_s = rest, np.nan
            self._ask("on")

    def _await_rise(self, now_s: float) -> None:
        moved_w = self._level_w() - self._base_w
        if moved_w > self._threshold_w:
            self._on_s, self.step_w, self.remark = now_s, moved_w, ""
            self._ask("hold")
        elif moved_w < -self._threshold_w:
            self._begin_again("Something switched off. If that was the appliance, leave it off for now.")
        else:  # the house drifts while the owner walks over to the switch
            self._frames = self._latest(2 * REST_S, 2 * REST_FRAMES)
            self._base_w = float(np.median(self._frames.house_w))

    def _await_fall(self, now_s: float) -> None:
        running = self._frames[self._frames.time_s >= self._on_s]
        level_w = self._level_w()
        started = now_s - self._on_s > REST_S and len(running) > REST_FRAMES  # until then a fall may be the inrush's
        if level_w < (self._top_w - FALLEN * self.step_w if started else self._base_w + self._threshold_w / 2):
            self._off_s = now_s
            self._ask("wait")
        elif now_s - self._on_s > LONGEST_RUN_S + HOLD_FRAMES * running.span_s[-1]:
            self._tries += 1
            self._begin_again(f"The {self.step_w:,.0f} W that came on did not go off, so it was something else.")
        else:
            self._top_w = float(np.median(running.house_w[-max(len(self._latest(REST_S, REST_FRAMES)), 1) :]))
            self.step_w = max(self._top_w - self._base_w, self._threshold_w)
            if now_s - self._on_s >= HOLD_S and len(running) >= HOLD_FRAMES:
                self.prompt = "off"

    def _judge(self, level_w: float) -> None:
        self._tries += 1
        if abs(other_w := level_w - self._base_w) > self._threshold_w + RETURN_SHARE * self.step_w:
            self.remark = f"Something else switched meanwhile ({other_w:+,.0f} W), so that round does not count."
            return
        time_s = self._frames.time_s
        if (unrest_w := self._unrest_w()) > self.step_w / CLEAR:
            self.remark = f"The house is moving by {unrest_w:,.0f} W, too much beside so small a load. Once more."
            return
        running_w = self._frames.house_w[(time_s >= self._on_s) & (time_s < self._off_s)]
        unsteady_w = float(np.median(np.abs(running_w - np.median(running_w))))
        slack_w = self._threshold_w + AGREEMENT * self.step_w + SIGMAS * unsteady_w
        self._rounds.append(latest := Round(self._frames, self.step_w, slack_w))
        self._began_s, self.remark = time_s.item(-1), ""
        if others := [r for r in self._rounds if abs(r.step_w - latest.step_w) > max(r.slack_w, slack_w)]:
            sizes = f"{others[-1].step_w:,.0f} W and {latest.step_w:,.0f} W"
            self.remark = f"Two rounds differ ({sizes}): something else may have switched at the same time."

    def _unrest_w(self) -> float:
        """How far the level moved while the appliance was off."""
        resting = self._frames[self._frames.time_s < self._on_s - LEVEL_S], self._latest(REST_S, REST_FRAMES)
        parts = [np.array_split(rest.house_w, min(len(rest), round(REST_S / LEVEL_S))) for rest in resting if len(rest)]
        return float(np.ptp([np.median(part) for rest in parts for part in rest]))

    def _begin_again(self, remark: str) -> None:
        self.remark, self._off_s = remark, np.nan
        self._ask("wait")
        self._frames = self._frames[:0]

    def _ask(self, prompt: Prompt) -> None:
        self.prompt, self._prompted_s = prompt, self._frames.time_s.item(-1) if len(self._frames) else self._prompted_s

    def _fail(self, remark: str) -> None:
        self.prompt, self.remark = "failed", remark

    def _level_w(self) -> float:
        return float(np.median(self._latest(LEVEL_S, LEVEL_FRAMES).house_w))

    def _latest(self, length_s: float, fewest: int) -> Frames:
        time_s = self._frames.time_s
        return self._frames[
            max(min(int(time_s.searchsorted(time_s[-1] - length_s, "right")), len(time_s) - fewest), 0) :
        ]
