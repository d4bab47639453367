"""A file as text, and as runs of lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from charset_normalizer import from_bytes

from edged.base.errors import InputError
from edged.io.recordings.report import Report

MAX_LINE_CHARS = 65_536
RUN_CHARS = 1_000_000  # some 30,000 rows: enough to hide numpy's cost per call, and small enough for the cache
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)  # of compressed data
_NOT_ASCII = bytes(range(128, 256))


@dataclass(frozen=True, slots=True)
class Lines:
    first: int  # the first line of a file is 1
    texts: list[str]
    bytes_read: int = 0
    unended: bool = False  # the last has no line end, so it may have been cut off

    def after(self, line: int) -> "Lines":
        passed = min(max(line + 1 - self.first, 0), len(self.texts))
        return replace(self, first=self.first + passed, texts=self.texts[passed:]) if passed else self


class UnsplitLines(NamedTuple):
    """Whole lines that have not been split apart."""

    first: int
    line_count: int
    pieces: list[str]  # each of whole lines, without the last one's end
    bytes_read: int
    unended: bool = False

    def lines(self) -> Lines:
        return Lines(
            self.first, "\n".join(self.pieces).split("\n") if self.pieces else [], self.bytes_read, self.unended
        )


def read_text(report: Report) -> Generator[tuple[str, int], None, None]:
    """Pieces of a plain or gzipped file, each with the number of bytes read from disk so far."""
    if report.path.exists() and not report.path.is_file():
        raise InputError(f"{report.path}: not a file")
    with report.path.open("rb") as stored:
        file = gzip.GzipFile(fileobj=stored) if stored.peek(2).startswith(b"\x1f\x8b") else stored
        decoder = None
        while piece := file.read1(MAX_LINE_CHARS):
            decoder = decoder or _decoder(piece, report)
            yield decoder.decode(piece), stored.tell()
        if decoder:
            yield decoder.decode(b"", final=True), stored.tell()


def _decoder(opening: bytes, report: Report) -> io.IncrementalNewlineDecoder:
    """A byte that the encoding lacks is spelt out, so that two names that differ never become one."""
    match = from_bytes(opening.rstrip(_NOT_ASCII), cp_isolation=ENCODINGS, threshold=100).best()
    if match is None or "\0" in str(match).partition("\n")[0]:
        raise report.refusal(1, "not text; save it as CSV, plain or gzipped")
    encoding = "utf_8_sig" if match.encoding in ("ascii", "utf_8") else match.encoding
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("backslashreplace"), translate=True)


def read_runs(report: Report, run_chars: int = RUN_CHARS) -> Generator[UnsplitLines, None, None]:
    number, count, size, rest, bytes_read = 1, 0, 0, "", 0
    pieces: list[str] = []
    try:
        for piece, bytes_read in read_text(report):
            whole, ended, last = piece.rpartition("\n")
            if len(rest) + (piece.find("\n") if ended else len(piece)) > MAX_LINE_CHARS:
                raise report.refusal(
                    number + count,
                    f"longer than the limit of {MAX_LINE_CHARS:,} characters; save it as CSV, with a line for each row",
                )
            if ended:
                pieces.append(rest + whole)
                count, rest = count + 1 + whole.count("\n"), ""
            rest += last
            if (size := size + len(piece)) >= run_chars:
                yield UnsplitLines(number, count, pieces, bytes_read)
                number, count, size, pieces = number + count, 0, 0, []
    except EOFError:  # still being written, or cut off by a power cut
        report.notes.add("the compressed file ends early; it was read up to there")
        rest = ""
    except DAMAGE as error:
        raise report.refusal(
            number + count, f"the compressed data is damaged ({error}); copy or export the file again"
        ) from error
    yield UnsplitLines(number, count + bool(rest), [*pieces, rest] if rest else pieces, bytes_read, bool(rest))


def read_lines(report: Report, run_chars: int = RUN_CHARS) -> Generator[Lines, None, None]:
    with closing(read_runs(report, run_chars)) as runs:
        yield from (run.lines() for run in runs)


def with_progress(runs: Iterator[UnsplitLines], advance: Callable[[int], object]) -> Iterator[UnsplitLines]:
    done = 0
    for run in runs:
        yield run
        advance(run.bytes_read - done)
        done = run.bytes_read
