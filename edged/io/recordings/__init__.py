"""The one reader of recordings: files as people have them in, blocks of frames out, in flat memory."""

from edged.io.recordings.options import Options
from edged.io.recordings.reader import Recordings, read_recordings

__all__ = ["Options", "Recordings", "read_recordings"]
