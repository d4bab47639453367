"""A file as text, and as runs of lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace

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


def read_lines(report: Report, run_chars: int = RUN_CHARS) -> Generator[Lines, None, None]:
    number, size, rest, bytes_read = 1, 0, "", 0
    texts: list[str] = []
    try:
        for piece, bytes_read in read_text(report):
            whole = (rest + piece).split("\n")
            if len(whole[0]) > MAX_LINE_CHARS:
                raise report.refusal(number + len(texts), f"longer than the limit of {MAX_LINE_CHARS:,} characters")
            rest = whole.pop()
            texts += whole
            if (size := size + len(piece)) >= run_chars:
                yield Lines(number, texts, bytes_read)
                number, size, texts = number + len(texts), 0, []
        texts += [rest] if rest else []
    except EOFError:  # still being written, or cut off by a power cut
        report.notes.add("the compressed file ends early; it was read up to there")
    except DAMAGE as error:
        raise report.refusal(number + len(texts), f"the compressed data is damaged ({error})") from error
    yield Lines(number, texts, bytes_read, unended=bool(rest) and texts[-1:] == [rest])


def read_runs(report: Report, advance: Callable[[int], object]) -> Iterator[Lines]:
    done = 0
    for lines in read_lines(report):
        yield lines
        advance(lines.bytes_read - done)
        done = lines.bytes_read
