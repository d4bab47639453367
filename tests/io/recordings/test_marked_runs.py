import pytest

from edged.io.recordings import Options
from edged.io.recordings.marked_runs import read_marked_runs

MIDNIGHT_S = 1_773_446_400  # 14 March 2026


@pytest.mark.parametrize(
    "text",
    [
        "device,start,end\nHeat pump,2026-03-14T00:00,2026-03-14T23:15\n",
        "\ufeffMy notes\r\n\r\nEnd;Start;Device;Why\r\n14.03.2026 23:15;14.03.2026 00:00; heat-pump ;cold\r\n;;;\r\n",
        "device\tstart\tend\nheat_pump\t46095\t46095.96875\n",
        "device,start,end\nheat_pump,1773446400000,1773530100000\n",
        "device,start,end\nheat_pump,2026-03-14T01:00+01:00,2026-03-14T23:15Z\n",
    ],
    ids=["plain", "from a German spreadsheet", "a spreadsheet's days", "milliseconds", "zones"],
)
def test_a_run_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "runs.csv").write_bytes(text.encode())
    assert read_marked_runs(tmp_path / "runs.csv", Options()) == {"heat_pump": [(MIDNIGHT_S, MIDNIGHT_S + 83_700)]}


def test_times_are_in_the_zone_that_the_header_states(tmp_path):
    (tmp_path / "runs.csv").write_text("device,start (UTC+1),end (UTC+1)\nkettle,1970-01-02 01:00,1970-01-02 01:03\n")
    assert read_marked_runs(tmp_path / "runs.csv", Options()) == {"kettle": [(86_400, 86_580)]}
