"""Folders of recordings, and those of REDD and UK-DALE, where `labels.dat` says what each channel's file is."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edged.base.errors import InputError
from edged.io.recordings.columns import GRID, HOUSE, IMPORT, PLUG
from edged.io.recordings.options import Options
from edged.io.recordings.report import Report
from edged.io.recordings.terms import summands
from edged.io.recordings.text import read_lines

LABELS = "labels.dat"
_MAINS = ("mains", "aggregate")


def files_of(paths: Sequence[Path], options: Options) -> tuple[list[Path], Options]:
    """A folder stands for its files. A data set's labels become options, where those given leave room for them."""
    files = list(dict.fromkeys(file for path in paths for file in (_within(path) if path.is_dir() else [path])))
    if not (labelled := [file for file in files if file.name == LABELS]):
        return files, options
    if len(labelled) > 1:
        raise InputError(f"{labelled[1]}: belongs to another house than {labelled[0]}; give one house at a time")
    by_channel = {file.name.partition(".")[0]: file for file in files}
    labels = {channel: label for channel, label in _labels(labelled[0]).items() if channel in by_channel}
    columns = {quantity: _in_channels(text, labels) for quantity, text in options.columns.items()}
    named = {piece.strip().rpartition("*")[2].lstrip("-") for text in columns.values() for piece in summands(text)}
    if not columns.keys() & {GRID, IMPORT, HOUSE}:
        if not (mains := [channel for channel, label in labels.items() if label in _MAINS]):
            raise InputError(f"{labelled[0]}: none of the channels given is the mains; name it with --grid")
        columns[GRID] = "+".join(mains)
        named |= set(mains)
    if not any(quantity.startswith(PLUG) for quantity in columns):
        counts = Counter(labels.values())
        for channel, label in labels.items():
            if channel not in named and label not in _MAINS:
                columns[PLUG + label + (channel.removeprefix("channel") if counts[label] > 1 else "")] = channel
                named.add(channel)
    used = {re.split("[.:]", name)[0] for name in named}
    return [file for channel, file in by_channel.items() if channel in used], replace(options, columns=columns)


def _within(folder: Path) -> list[Path]:
    if not (files := sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))):
        raise InputError(f"{folder}: the folder has no files")
    return files


def _labels(path: Path) -> dict[str, str]:
    """`5 refrigerator` is the label of channel_5."""
    report, labels = Report(path), {}
    for lines in read_lines(report):
        for number, text in enumerate(lines.texts, lines.first):
            if match := re.fullmatch(r"\s*(\d+)\s+(\S.*?)\s*", text):
                labels[f"channel_{int(match[1])}"] = re.sub("[^a-z0-9]+", "_", match[2].lower()).strip("_")
            elif text.strip():
                raise report.refusal(number, "not a channel's number and its label, as in `5 refrigerator`")
    return labels


def _in_channels(text: str, labels: dict[str, str]) -> str:
    """A label stands for the sum of its channels."""
    pieces = []
    for piece in summands(text):
        pieces += [channel for channel, label in labels.items() if label == piece.strip()] or [piece]
    return "+".join(pieces)
