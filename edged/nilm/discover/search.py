"""Discovery: what the mains shows beside the appliances that the owner stands for, under ids that last."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice

import numpy as np

from edged.meter.frames import Frames
from edged.nilm.devices.device import MAX_MARKS, Device
from edged.nilm.devices.library import MAX_DEVICES, Library
from edged.nilm.devices.types import type_of
from edged.nilm.discover.decoding import background_beside, decode
from edged.nilm.discover.findings import Findings
from edged.nilm.discover.loads import Load
from edged.nilm.discover.marks import Marks, within
from edged.nilm.discover.proposals import propose
from edged.nilm.discover.recogniser import Recogniser, shipped
from edged.nilm.discover.survey import Survey, surveys

MOST_UNNAMED = 20  # more would be a chore to name
MORE_STARTS = 1.25  # an unnamed load is fitted again once there are this many times the starts
ENOUGH_STARTS = 300  # or so many new ones, since it may have changed
SAME_LOAD = 0.4  # the share of its energy that a load has in common with one that it is
SAME_WATTS, OTHER_WATTS = 0.1, 0.3  # by this share of the largest mode
LAST_RUNS = 10


def find_loads(
    blocks: Iterable[Frames],
    library: Library,
    metered: Sequence[str] = (),
    marks: Marks | None = None,
    recogniser: Recogniser | None = None,
) -> Findings:
    """In any amount of the mains, some weeks at a time. The `metered` plugs are taken off the house first.

    Each id of the `marks` becomes a device, if its runs show. Marks that the library has of it count too.
    """
    earlier = {device.id: device.marks for device in library.devices}
    marks = {id: sorted({*earlier.get(id, ()), *spans}) for id, spans in (marks or {}).items()}
    findings = Findings()
    for survey in surveys(blocks, metered):
        found = _search(survey, findings.added_to(library), metered, marks, recogniser or shipped())
        findings = findings.followed_by(found)
        del survey  # before the next is gathered
    return findings


def _search(
    survey: Survey, library: Library, metered: Sequence[str], every_mark: Marks, recogniser: Recogniser
) -> Findings:
    marks = within(survey, every_mark)
    remarked = {member for id in marks for member in library.members(id)}
    devices = [device for device in (*library.devices, *library.forgotten) if device.id not in metered]
    loads = decode(survey, devices, library.background).loads if devices else []
    # What the owner has merged, corrected or forgotten is theirs, though it has no name.
    settled = {*library.merged, *library.merged.values(), *(each.to for each in library.corrections)}
    settled |= {device.id for device in library.forgotten}
    old = [load for load in loads if load.device.discovered and load.device.id not in settled | remarked]
    known = [load for load in loads if load not in old and load.device.id not in remarked]

    proposals = propose(survey, known, recogniser, marks)
    ids = _free_ids(library)
    marked = list(_marked([load for load in proposals if load.marked], library, every_mark, ids))
    unnamed = sorted((load for load in proposals if not load.marked), key=lambda load: -load.energy_j)
    unnamed = [load for load in unnamed if not any(_overlap(survey, load, [other]) > SAME_LOAD for other in known)]
    room = min(MOST_UNNAMED - len(old), MAX_DEVICES - len(library.devices) - len(marked))
    found, unmatched = _under_ids(survey, unnamed, old, islice(ids, max(room, 0)))

    merged = {load.device.id: load.marked for load in marked if load.marked and load.marked != load.device.id}
    superseded = [
        load for load in unmatched if _is_judged_anew(survey, load) or _overlap(survey, load, proposals) > SAME_LOAD
    ]
    for load in superseded:
        if whole := next((own.marked for own in marked if _overlap(survey, load, [own]) > SAME_LOAD), None):
            merged[load.device.id] = whole
    replaced = [id for id in remarked - set(marks) if any(load.marked == library.wholes.get(id) for load in marked)]
    return Findings(
        devices=tuple(load.device for load in (*marked, *found)),
        dropped=(*(load.device.id for load in superseded), *replaced),
        merged=merged,
        background=background_beside(survey, [*known, *proposals]) if survey.days > 1 / 24 else None,
    )


def _under_ids(
    survey: Survey, loads: Sequence[Load], old: Sequence[Load], new_ids: Iterator[str]
) -> tuple[list[Load], list[Load]]:
    """Each load takes the id of the old one that had its runs, or else a new one. Also returns the old ones left."""
    found, unmatched = [], list(old)
    for load in loads:
        overlaps = [_overlap(survey, other, [load]) + _is_like(other, load) / 2 for other in unmatched]
        if max(overlaps, default=0) > SAME_LOAD:
            twin = unmatched.pop(int(np.argmax(overlaps)))
            if _is_better(survey, load, twin):
                found.append(_unnamed(load, twin.device.id))
        elif id := next(new_ids, None):
            found.append(_unnamed(load, id))
    return found, unmatched


def _free_ids(library: Library) -> Iterator[str]:
    """Above any that is in use, so that one that was dropped does not come back as another load."""
    numbers = [int(id[5:]) for id in library.used_ids if id.startswith("load_") and id[5:].isdigit()]
    return (f"load_{number}" for number in count(max(numbers, default=0) + 1))


def _marked(loads: Sequence[Load], library: Library, marks: Marks, ids: Iterator[str]) -> Iterator[Load]:
    """The largest load of each appliance has its id, and any others are parts of it."""
    labels = {device.id: device for device in library.devices}
    for id in dict.fromkeys(load.marked for load in loads if load.marked):
        main, *parts = sorted((load for load in loads if load.marked == id), key=lambda load: -load.energy_j)
        earlier = labels.get(id)
        if earlier and _is_mistaken(main, earlier):
            continue
        type = (earlier and earlier.type) or type_of(id) or main.device.suggestion
        own = {"type": type, "suggestion": None, "probability": None}
        yield main.labelled(id=id, name=earlier and earlier.name, marks=tuple(marks[id][-MAX_MARKS:]), **own)
        yield from (part.labelled(id=next(ids), **own) for part in parts)


def _is_mistaken(load: Load, earlier: Device) -> bool:
    """A few runs of another size do not overturn a model that rests on many. The mark was on something else."""
    is_another_size = abs(load.largest_w - earlier.largest_w) > OTHER_WATTS * earlier.largest_w
    return is_another_size and earlier.starts > 2 * load.device.starts


def _unnamed(load: Load, id: str) -> Load:
    last_runs = tuple((round(start_s, 1), round(end_s - start_s, 1)) for start_s, end_s in load.runs_s[-LAST_RUNS:])
    return load.labelled(id=id, discovered=True, last_runs=last_runs)


def _overlap(survey: Survey, load: Load, others: Sequence[Load]) -> float:
    """The share of its energy that is also one of theirs: at the same time, and of about the same size."""
    own_w, common = load.power_w(survey), np.zeros(len(survey.frames), bool)
    for other in others:
        other_w = other.power_w(survey)
        common |= (other_w > 0.7 * own_w) & (other_w < 1.4 * own_w)
    return float(own_w[common].sum() / max(own_w.sum(), 1e-9))


def _is_like(old: Load, new: Load) -> bool:
    """Whether both are taken for one type, and are of one size. The bank may have given the old one few of its runs."""
    is_same_type = new.device.suggestion == old.device.suggestion
    return is_same_type and abs(new.largest_w - old.largest_w) < SAME_WATTS * new.largest_w


def _is_judged_anew(survey: Survey, old: Load) -> bool:
    """Whether this search has seen the runs that it was found by, and more. Then this one knows better."""
    starts_s = [start_s for start_s, _ in old.device.last_runs]
    return bool(starts_s) and survey.frames.time_s[0] <= min(starts_s) and max(starts_s) < survey.frames.time_s[-1]


def _is_better(survey: Survey, new: Load, old: Load) -> bool:
    """Each change of a model has the past split anew, so small gains are not worth it."""
    starts, old_starts = new.device.starts, old.device.starts
    if new.device.suggestion != old.device.suggestion or _overlap(survey, new, [old]) < 0.7:
        return starts >= old_starts or starts > ENOUGH_STARTS or _is_judged_anew(survey, old)
    return starts > MORE_STARTS * old_starts
