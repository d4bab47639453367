"""The view "What is this?": unexplained episodes and unnamed loads, by the energy that an answer would explain."""

from dataclasses import dataclass

from edged.app.web.appliances import Portrait, portrait
from edged.app.web.home import is_unnamed
from edged.app.web.scene import Scene
from edged.app.web.timeline import Tile, tile_of
from edged.ledger import HOUSE
from edged.ledger.calendar import QUARTER_S
from edged.ledger.episodes import LOOK_BACK_S, Question, questions, recent_power
from edged.ledger.power import Power
from edged.nilm.bank.estimates import UNEXPLAINED
from edged.nilm.edits.likeness import usual_w

AROUND_S = 1200  # of the house, before and after an episode


@dataclass(frozen=True, slots=True)
class Asked:
    question: Question
    around: Tile


@dataclass(frozen=True, slots=True)
class Unnamed:
    days: int
    house_kwh: float
    unexplained_kwh: float
    episodes: list[Asked]
    loads: list[Portrait]
    loads_kwh: dict[str, float]


def unnamed(scene: Scene) -> Unnamed:
    ledger = scene.ledger
    until_s = (scene.lately_s // QUARTER_S + 1) * QUARTER_S
    kwh = {name: float(row.sum()) for name, row in ledger.priced(until_s - LOOK_BACK_S, until_s).kwh.items()}
    loads = sorted(filter(is_unnamed, ledger.library.appliances), key=lambda one: (-kwh[one.id], -usual_w(one)))
    return Unnamed(
        LOOK_BACK_S // 86_400,
        kwh[HOUSE],
        kwh[UNEXPLAINED],
        _asked(recent_power(ledger, scene.lately_s)),
        [portrait(scene, load.id, load) for load in loads],
        {load.id: kwh[load.id] for load in loads},
    )


def _asked(recent: Power) -> list[Asked]:
    return [Asked(question, _around(recent, question)) for question in questions(recent)]


def _around(recent: Power, question: Question) -> Tile:
    first = (question.episode.start_s - AROUND_S - recent.since_s) // recent.every_s
    end = (question.episode.end_s + AROUND_S - recent.since_s) // recent.every_s
    return tile_of(recent, slice(max(first, 0), end))
