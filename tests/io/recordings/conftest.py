import gzip

import pytest

from edged.io.recordings import Options, Recordings
from edged.meter.frames import Frames
from rigs.meter_files import Replay


class Read:
    """Files' contents in; all their frames and the reader's messages out."""

    def __init__(self, folder):
        self.folder, self.messages = folder, ""

    def __call__(self, *contents, packed=False, **options):
        paths = [self.folder / f"file{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            data = content if isinstance(content, bytes) else content.encode()
            path.write_bytes(gzip.compress(data) if packed else data)
        recordings = Recordings(paths, Options(**options))
        frames = Frames.join(list(recordings.frames()))
        self.messages = "\n".join(message for report in recordings.reports for message in report.messages())
        return frames


@pytest.fixture
def read(tmp_path):
    return Read(tmp_path)


@pytest.fixture
def replay(tmp_path):
    return Replay(tmp_path)
