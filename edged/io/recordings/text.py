"""A file as runs of lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Generator
from dataclasses import dataclass, replace

from edged.base.errors import InputError
from edged.io.recordings.report import Report

MAX_LINE_CHARS = 65_536
RUN_CHARS = 1_000_000  # some 30,000 rows: enough to hide numpy's cost per call, and small enough for the cache


@dataclass(frozen=True, slots=True)
class Lines:
    first: int  # the first line of a file is 1
    texts: list[str]
    bytes_read: int = 0
    unended: bool = False  # the last has no line end, so it may have been cut off

    def after(self, line: int) -> "Lines":
        passed = min(max(line + 1 - self.first, 0), len(self.texts))
        return replace(self, first=self.first + passed, texts=self.texts[passed:]) if passed else self


def read_lines(report: Report, run_chars: int = RUN_CHARS) -> Generator[Lines, None, None]:
    if report.path.exists() and not report.path.is_file():
        raise InputError(f"{report.path}: not a file")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), translate=True)
    with report.path.open("rb") as stored:
        file = gzip.GzipFile(fileobj=stored) if stored.peek(2).startswith(b"\x1f\x8b") else stored
        number, size, rest = 1, 0, ""
        texts: list[str] = []
        try:
            while piece := file.read1(MAX_LINE_CHARS):
                *whole, rest = (rest + decoder.decode(piece)).split("\n")
                if len(whole[0] if whole else rest) > MAX_LINE_CHARS:
                    raise report.refusal(number + len(texts), f"longer than the limit of {MAX_LINE_CHARS:,} characters")
                texts += whole
                if (size := size + len(piece)) >= run_chars:
                    yield Lines(number, texts, stored.tell())
                    number, size, texts = number + len(texts), 0, []
            texts += [rest] if rest else []
        except EOFError:  # still being written, or cut off by a power cut
            report.notes.add("the compressed file ends early; it was read up to there")
        except (gzip.BadGzipFile, zlib.error) as error:
            raise report.refusal(number + len(texts), f"the compressed data is damaged ({error})") from error
        yield Lines(number, texts, stored.tell(), unended=bool(rest) and texts[-1:] == [rest])


def refuse_unless_text(head: Lines, report: Report) -> None:
    if "\0" in "".join(head.texts[:1]):
        raise report.refusal(1, "not UTF-8 text; save it as CSV in UTF-8, plain or gzipped")
