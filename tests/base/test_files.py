import os

import pytest

from edged.base.errors import InputError
from edged.base.files import replacing


def test_a_pipe_is_refused_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="pipe: not a plain file"), replacing(pipe) as draft:
        draft.write_text("new")
    assert pipe.is_fifo()


def test_a_failure_names_the_file_and_not_its_draft(tmp_path):
    with pytest.raises(FileNotFoundError) as failure, replacing(path := tmp_path / "none/out.csv") as draft:
        draft.write_text("new")
    assert failure.value.filename == str(path)
