"""What cannot be read is refused with the file, the line, the cause and, where there is one, the option."""

import gzip
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edged.base.errors import InputError

ROWS = "1768395910,5\n1768395920,6\n"


def hourly(header, row):
    return header + "\n" + "".join(f"{1768395600 + 3600 * n},{row(n)}\n" for n in range(72))


REFUSED = {
    "time,kWh\n2026-01-05 01:00 EST,1\n2026-01-05 02:00 EST,1\n": "line 2: EST can mean several zones",
    "Date," + ",".join(f"{hour}:00" for hour in range(24)) + "\n2026-01-05" + ",1" * 24: "line 1: .* each time of day",
    hourly("time,Usage", lambda n: 25): "line 1: column Usage states no unit; give --unit",
    "time,value\n1768395910,0.31\n1768395920,2.4\n": "line 1: column value states no unit",
    "entity_id,state,last_changed\nsensor.grid,0.31,1768395910\n": "line 1: column sensor.grid states no unit",
    "time,load,pv\n1768395910,900,600\n": "line 1: column load could be the house or the grid",
    "time,grid,pv1,pv2\n1768395910,90,60,60\n": "line 1: columns pv1, pv2 could each be solar_w",
    "Date,Hour,kWh\n" + "".join(f"2026-01-{14 + n // 24},{n % 24},1\n" for n in range(72)): "line 1: 24 different rows",
    "": "line 1: no rows",
    b"PK\x03\x04\x14\x00\x06\x00\x08\x00": "line 1: not text; save it as CSV",
    "time,power_w\n1768395910,5\n": "line 1: nothing was read",
    "time,kWh\n1768395600,5\n": "line 1: one row of kWh does not show how long",
    hourly("time,Max power (W)", lambda n: 700 + n % 5): "line 1: .* highest or lowest power",
    hourly("time,Solar (kWh)", lambda n: n % 3): "line 1: .* neither the grid nor the house",
    hourly("time,Import (kWh),Solar (kWh)", lambda n: "1,2"): "line 1: .* without the export",
    "<html><body>Log in</body></html>": "line 1: XML or HTML, but not Green Button",
    '<!DOCTYPE feed [<!ENTITY a "espi">]><feed>&a;</feed>': "line 1: XML or HTML, but not Green Button",
    '<feed xmlns:espi="http://naesb.org/espi">\n<entry>': "line 2: the XML is damaged or cut short",
    '<feed xmlns:espi="http://naesb.org/espi"></feed>': "line 1: no readings of electrical energy",
    "200,2000000001,E1,E1,E1,,M1,KWH,30,\n300,20260613,1,2,A\n": "line 2: not valid NEM12",
    "200,2000000001,E1,E1,E1,,M1,KWH,30,\n300,20260613" + ",1" * 96 + ",A\n": "line 2: not valid NEM12",
    "time,power_w\n": "line 1: no rows",
    "time,P1,P2\n1768395910,5,6\n": "line 1: columns P1, P2 could each be the grid; choose with --grid",
    "1768395910,5,6\n": "line 1: columns 2, 3 could each be the grid",
    "Title\ntime,Vrms,E1\n1768395910,240,6\n": "line 2: no column of power or energy among Vrms, E1",
    "time,power_w,power_w\n1768395910,5,6\n": "line 1: two columns are called power_w",
    "P1,Vrms\n300,240\n250,241\n": "line 1: no column of times",
    "entity_id,state,last_changed\nsensor.a,5,\nsensor.a,6,\n": "line 1: no column of times",
    "time,power_w\n01/02/2026 10:00,5\n": "line 2: 01/02/2026 could be either of two days; give --dates",
    "time;power_w\n1768395910;5\n1768395920;1.234\n": "line 3: 1.234 could have decimals or thousands; give --decimal",
    "Seconds since start,P1\n0,5\n10,6\n": "line 1: the times count from a start that is not given; use --start",
    "time,power_w\n1768395910,5,5\n1768395920,6,5\n": "line 2: more than the table's 2 cells",
    "time,power_w\n1768395910,null\n": "line 2: no reading",
    "time,power_w\n1768395900,1\n1768395910,a\n1768395920,b\n": r"line 3: .* is not a number \(2 of 3 rows\)",
    "date,kWh\n2026-01-01,300\n2026-02-01,280\n": "line 1: the rows are over a day apart",
    "time,power_w,Vrms\n1768395910,5,240\ntime,Vrms,power_w\n1768395920,240,5\n": "line 3: the columns change here",
    "1768395910 MSG:1,,P1:300\n": "line 1: no line is as a node sends it",
    "MSG:1,P1:300\nMSG:2,P1:300\n": "line 1: a node's lines need a date and time",
    ROWS + "9" * 70_000 + "\n": "line 3: longer than the limit of 65,536",
    "1768395910" + ",5" * 1000: "line 1: more than the limit of 1000 columns",
    "entity_id,state,time\n" + "".join(f"s{n},5,1768395910\n" for n in range(201)): "line 202: .* 200 series",
    gzip.compress(ROWS.encode())[:-8] + bytes(8): r"line \d: the compressed data is damaged",
}  # fmt: skip


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=REFUSED.values())
def test_the_refusal_names_the_line_and_the_cause(read, content, message):
    with pytest.raises(InputError, match="file0.csv, " + message):
        read(content)


def test_options_settle_what_is_ambiguous(read):
    text = "time;power_w\n01/02/2026 00:00;1.234\n01/02/2026 00:01;1.234\n"
    one, other = read(text, day_first=True, decimal=","), read(text, day_first=False, decimal=".")
    assert (one.house_w[0], other.house_w[0]) == (1234, 1.234)
    assert one.time_s[0] - other.time_s[0] == 30 * 86_400


def test_an_option_that_names_no_column_lists_those_there_are(read):
    with pytest.raises(InputError, match="no column is called 'P3'; there are P1, P2"):
        read("time,P1,P2\n1768395910,5,6\n", columns={"power_w": "P3"})


WORDS = [
    "time",
    "power_w",
    "solar_w",
    "plug:a",
    "P1",
    "state",
    "entity_id",
    "_time",
    "_value",
    "_field",
    "kWh",
    "span_s",
]
WORDS += ["1768395910", "1768395920", "2026-10-25 01:30", "01/02/2026", "12:00", "5", "-1e999", "1,234", "nan", "", '"']
WORDS += ["MSG:1,P1:3", "#", "\0", "0001-01-01", "9999-12-31T23:59+05:00", "kW", "٣"]
STARTS = ["", "time,power_w\n" + ROWS, "time,solar_w,P1\n", "entity_id,state,last_changed\n", "1768395900 MSG:1,P1:3\n"]


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(STARTS), st.lists(st.lists(st.sampled_from(WORDS), max_size=4), max_size=6), st.sampled_from(",; ")
)
def test_any_text_gives_sound_frames_or_a_refusal(read, start, rows, separator):
    with suppress(InputError):
        frames = read(start + "\n".join(map(separator.join, rows)))
        assert np.isfinite([frames.time_s, frames.span_s, frames.house_w, frames.grid_w, frames.solar_w]).all()
        assert (np.diff(frames.time_s) > 0).all() and (frames.house_w >= 0).all() and (frames.span_s >= 0).all()
