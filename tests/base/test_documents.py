import random
import re
from pathlib import Path

import pytest

from edged.app.config import read_config
from edged.base.errors import InputError
from edged.io.library import read_library

ROOT = Path(__file__).parents[2]
SETTINGS = re.sub(r"(?m)^( {0,2})# (?!Settings)", r"\1", (ROOT / "config.example.yaml").read_text())
LIBRARY = (ROOT / "tests/data/format_1/state/library.yaml").read_text().partition("- id: kettle")[0]
SLIPS = ["", "''", "x", "-1", "1e99", "1.5", "nan", "[]", "[x]", "[[1]]", "{}", "{a: b}", *"@%&*!|>'\"[]{},:-?`\t"]
JARGON = re.compile(
    r"Input should|should have|valid |token|scalar|mapping|expected|tuple|None|\[key\]|function-|a value like"
)


@pytest.mark.parametrize(
    ("read", "text"), [(read_config, SETTINGS), (read_library, LIBRARY)], ids=["settings", "library"]
)
def test_no_slip_is_refused_in_the_words_of_a_parser(tmp_path, read, text):
    path = tmp_path / "file.yaml"
    values = list(re.finditer(r"(?m)(?<=: )[^#\n]+|^ +", text))
    chance = random.Random(0)
    refusals = set()
    for _ in range(400):
        value = chance.choice(values)
        path.write_text(text[: value.start()] + chance.choice(SLIPS) + text[value.end() :])
        try:
            read(path)
        except InputError as error:
            refusals.add(str(error).removeprefix(str(path)))
    assert len(refusals) > 100
    assert [each for each in refusals if JARGON.search(each) or not each.startswith(", line ")] == []
