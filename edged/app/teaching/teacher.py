"""The one lesson at a time of a running daemon. Frames come from the daemon's thread, and requests from others."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

from edged.app.child import Child
from edged.app.household import Household
from edged.app.teaching.answers import LessonState, added
from edged.base.errors import InputError
from edged.meter.frames import Frames
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.edits import edits
from edged.nilm.edits.likeness import usual_w
from edged.nilm.edits.names import checked_name, find, shown_name
from edged.nilm.learn.lesson import Fit
from edged.nilm.learn.rounds import FEWEST, WANTED, Rounds

LONGEST_FIT_S = 300.0
PATIENCE_S = 120.0  # for readings that have stopped
UNLIKE = 1.5  # an appliance that is learnt anew at this ratio to its old power may be another one
UNDER_WAY = "lesson"  # a file that holds the name while a lesson lasts, so that a restart can say what it ended
QUICKEST_S = 60.0  # that a lesson takes, however fast the node
READINGS = 26  # that a lesson takes, however slow the node


@dataclass(slots=True)
class _Lesson:
    name: str
    again: str | None  # the id of the appliance, if it is known already
    rounds: Rounds = field(default_factory=Rounds)
    outcome: LessonState | None = None  # set once the rounds are over
    silent_s: float = 0.0
    model: Device | None = None  # while the owner is asked whether it is to replace the old one


class Teacher:
    def __init__(self, household: Household) -> None:
        self._household = household
        self._lesson: _Lesson | None = None
        self._lock = threading.RLock()
        self._under_way = household.state_dir / UNDER_WAY
        with suppress(OSError, ValueError):
            remark = "edged was restarted during the lesson, so nothing was learnt. Begin it again."
            name = self._under_way.read_text("utf-8")
            self._lesson = _Lesson(name, None, outcome={"prompt": "failed", "remark": remark})

    def begin(self, library: Library, name: str, again: bool = False) -> None:
        with self._lock:
            if (lesson := self._lesson) and self.state()["prompt"] not in ("done", "failed"):
                raise InputError(f"a lesson for {lesson.name} is under way: finish or cancel it first")
            if again:
                device = find(library.appliances, name)
                self._lesson = _Lesson(shown_name(device.id, device.name), device.id)
            else:
                self._lesson = _Lesson(checked_name(library, name), None)
            with suppress(OSError):
                self._under_way.write_text(self._lesson.name, "utf-8")

    def cancel(self) -> None:
        with self._lock:
            self._lesson = None
            self._forget_under_way()

    def stop(self) -> None:
        """For the daemon's own stop. The next start tells of a lesson that this has ended."""
        with self._lock:
            if self.state()["prompt"] == "failed":
                self._forget_under_way()
            self._lesson = None

    def note_silence(self, silent_s: float) -> None:
        """`silent_s` is how long the readings have been missing, or 0 while they arrive."""
        with self._lock:
            if (lesson := self._lesson) and not lesson.outcome:
                lesson.silent_s = silent_s
                if silent_s > PATIENCE_S:
                    remark = "The readings stopped. Check the node's power and its cable, then begin again."
                    lesson.outcome = {"prompt": "failed", "remark": remark}

    def confirm(self) -> None:
        """The new model is to replace the old one, though it is unlike it."""
        with self._lock:
            if not ((lesson := self._lesson) and lesson.model):
                raise InputError("no lesson is waiting for an answer")
            lesson.outcome = self._save(lesson, lesson.model)
            lesson.model = None

    def hear(self, frames: Frames) -> None:
        with self._lock:
            if (lesson := self._lesson) and not lesson.outcome:
                lesson.silent_s = 0.0
                lesson.rounds.feed(frames)
                if lesson.rounds.prompt == "enough":
                    self.finish()

    def finish(self) -> None:
        """Make do with the rounds so far."""
        with self._lock:
            if not (lesson := self._lesson) or len(lesson.rounds.kept) < FEWEST:
                raise InputError(f"a lesson needs at least {FEWEST} rounds that agree")
            if not lesson.outcome:
                lesson.outcome = {"prompt": "fitting", "remark": ""}
                threading.Thread(target=self._conclude, args=[lesson], name="lesson", daemon=True).start()

    def state(self) -> LessonState:
        with self._lock:
            if not (lesson := self._lesson):
                return {"prompt": None}
            rounds = lesson.rounds
            progress = LessonState(
                name=lesson.name,
                prompt="silent" if lesson.silent_s and rounds.prompt != "failed" else rounds.prompt,
                remark=rounds.remark,
                rounds=len(rounds.kept),
                wanted=WANTED,
                fewest=FEWEST,
                step_w=round(rounds.step_w),
            )
            return progress | lesson.outcome if lesson.outcome else progress

    def _conclude(self, lesson: _Lesson) -> None:
        outcome: LessonState = {"prompt": "failed", "remark": "It could not be fitted: see the daemon's log."}
        try:
            recordings = [round.frames for round in lesson.rounds.kept]
            fit: Fit = Child("edged.nilm.learn.alone:learn_alone", "taught", recordings).result(LONGEST_FIT_S)
            if not (model := fit.device):
                raise InputError(str(fit.note))
            with self._lock:
                if lesson is not self._lesson:
                    return
            old_w = usual_w(find(self._household.library().appliances, lesson.again)) if lesson.again else 0.0
            if old_w and not old_w / UNLIKE < usual_w(model) < old_w * UNLIKE:
                lesson.model = model
                outcome = {"prompt": "confirm", "remark": "", "old_w": round(old_w), "power_w": round(usual_w(model))}
            else:
                outcome = self._save(lesson, model)
        except (InputError, OSError) as error:
            outcome["remark"] = f"It could not be learnt: {error}."
        finally:
            lesson.outcome = outcome

    def _save(self, lesson: _Lesson, model: Device) -> LessonState:
        library = self._household.change_library(
            lambda library: (
                edits.relearn(library, lesson.again, model)
                if lesson.again
                else edits.add(library, model, lesson.name, self._household.metered)
            ),
        )
        self._forget_under_way()
        learnt = added(library, lesson.again or library.devices[-1].id)
        return cast(LessonState, {"prompt": "done", "remark": ""} | learnt)

    def _forget_under_way(self) -> None:
        with suppress(OSError):
            self._under_way.unlink()


def lesson_length_s(spacing_s: float) -> float:
    return max(QUICKEST_S, READINGS * spacing_s)
