"""Reading many rows at one go gives what reading each of them gives."""

from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from edged.io.recordings.times import parse_stamp, parse_stamps
from firmware_bridge.lines import checksum, decode_line
from firmware_bridge.messages import Reading

START_S = 1_768_395_910
STAMPS = ["%FT%T.%f+05:30", "%F %R", "%-d/%-m/%Y %-I:%M:%S %p", "%d.%m.%Y %H.%M", "%FT%H%M%S-03:30", "%F %H%M:%S"]
STAMPS += ["%FT%T.%f999Z", "%F %T,%f", "%F %R \u2013 %R", "%F", "%F %H:7%M", "%F %R:6%S", "a:%M", "Total:", ""]
LINES = ["MSG:{n},Vrms:240.10,P1:{w},T1:300", '{{"MSG":{n},"P1":{w},"Vrms":241.05}}', "ct1:{w},vrms:24010"]
LINES += ["MSG:{n},Vrms:240.10,P1:{w},AC:1"]


@given(st.lists(st.sampled_from(STAMPS), min_size=1, max_size=3), st.sampled_from([0.08, 7, 900]))
def test_times_of_any_form(forms, step_s):
    moments = [datetime.fromtimestamp(START_S + step_s * n, UTC) for n in range(30)]
    cells = [moment.strftime(form) for form in forms * 2 for moment in moments]
    expected = np.array([parse_stamp(cell, True) for cell in cells]).T
    assert_allclose(parse_stamps(cells, True), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("form", LINES)
def test_the_lines_of_a_log_with_one_character_changed(read, form):
    random, lines = np.random.default_rng(1), []
    for n in range(1300):
        line = form.format(n=n, w=random.choice(["305", "-12.5", "nan", "9999999999"]) if n else 7)
        line += f"*{checksum(line):04X}" * ("AC" in line)
        if n > 1000:  # past the sample, from which the columns are chosen
            at = random.integers(len(line))
            line = line[:at] + random.choice(["", "7", ",", " "]) + line[at + 1 :]
        lines.append(line)
    heard = {n: said.values for n, line in enumerate(lines) if isinstance(said := decode_line(line.encode()), Reading)}
    expected = {START_S + n: values["p1_w"] for n, values in heard.items() if abs(values.get("p1_w", 1e9)) <= 1e5}
    frames = read("".join(f"{START_S + n} {line}\r\n" for n, line in enumerate(lines)))
    assert dict(zip(frames.time_s, frames.grid_w, strict=True)) == expected
