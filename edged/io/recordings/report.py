"""What the reader left out or took for granted."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from edged.base.errors import InputError

NAMED_LINES = 3
NO_READING = "no reading"
DUPLICATE = "duplicate time"
OUT_OF_ORDER = "out of order, or overlapping another file"
_SOUND = (NO_READING, DUPLICATE, OUT_OF_ORDER)


@dataclass
class Report:
    """What became of one file's rows."""

    path: Path
    kept: int = 0
    unordered: int = 0  # rows that came before their time, and were sorted
    skipped: Counter[str] = field(default_factory=Counter)  # rows by cause
    first_lines: dict[str, list[int]] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    def skip(self, cause: str, lines: Iterable[float]) -> None:
        if numbers := [int(line) for line in lines]:
            self.skipped[cause] += len(numbers)
            self.first_lines[cause] = sorted(self.first_lines.get(cause, []) + numbers)[:NAMED_LINES]

    def refusal(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}" if line else f"{self.path}: {cause}")

    def refuse_if_unusable(self) -> None:
        """When most rows are damaged the file has been misunderstood, and the rest cannot be trusted."""
        damaged = Counter({cause: n for cause, n in self.skipped.items() if cause not in _SOUND})
        sound = self.kept + self.skipped[DUPLICATE] + self.skipped[OUT_OF_ORDER]
        if damaged.total() > sound or not sound:
            cause, count = (damaged or self.skipped or Counter([NO_READING])).most_common(1)[0]
            extent = f" ({count:,} of {self.kept + self.skipped.total():,} rows)" if count > 1 else ""
            raise self.refusal(self.first_lines.get(cause, [1])[0], cause + extent)

    def messages(self) -> Iterator[str]:
        for cause, count in self.skipped.items():
            plural, more = "s" * (count > 1), ", ..." * (count > NAMED_LINES)
            lines = ", ".join(map(str, self.first_lines[cause]))
            yield f"{self.path}: skipped {count:,} row{plural} (line{plural} {lines}{more}): {cause}"
        if self.unordered:
            yield f"{self.path}: sorted {self.unordered:,} row{'s' * (self.unordered > 1)} that came out of order"
        yield from (f"{self.path}: {note}" for note in sorted(self.notes))
