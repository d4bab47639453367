import json
import re
from dataclasses import replace

import numpy as np
import pytest

from edged.gemello.matching import Matcher
from edged.io.fleets.reading import HomesFile
from rigs.fleets import gemello, read_rows, table, town, unmetered

FLEET, HOMES = town(12), unmetered(town(3, seed=1))
TEXT = table(HOMES)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fleet.csv").write_text(table(FLEET))
    (tmp_path / "homes.csv").write_text(TEXT)
    return tmp_path


def match(homes="homes.csv", fleet="fleet.csv", out="out.csv", status=0):
    return gemello("match", homes, "--fleet", fleet, "--out", out, status=status).output


def export(home, time_s, kwh, **changes):
    figure = {"1": {"month": "2026-01", "kwh": kwh, "coverage": 1, "source": "metered"}}
    fields = {"version": 1, "home": home, "time_s": time_s, "total": figure, "appliances": {"fridge": figure}}
    return fields | {"features": {"rooms": 3, "skew": 1}, "missing": {}} | changes


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace(",", ";").replace(".", ","),
        TEXT.replace(",", "\t").replace("\n", "\r\n\r\n"),
        "\ufeffBills, 2026\n\n" + TEXT + "Source: our ledger\n",
        TEXT.replace("total_1,", "Total Jan (kWh),")
        .replace("total_9,", "Total Sept,")
        .replace("total_2,", "TOTAL_02,")
        .replace("area_sqft", "Area (sq ft)"),
        re.sub(r"[^,\n]+", r'"\g<0>"', TEXT),
        TEXT.replace("\n", ",,\n"),
        TEXT.replace("\n", "\n,sq ft,," + ",kWh" * 12 + "\n", 1) + "Total,,," + ",123456" * 12,
        TEXT.replace("\n", "\n-" + ",-" * 15 + "\n", 1),
        re.sub(r"(?m)^h", r"address_1,h", TEXT),
        re.sub(r"(?m)\.\d+$", r"\g<0> kWh", TEXT),
    ],
    ids=[
        "decimal commas",
        "tabs",
        "title and footer",
        "other names",
        "quotes",
        "empty columns",
        "units and sums",
        "dashes for units",
        "other columns",
        "units in cells",
    ],
)
def test_a_table_is_read_however_it_was_saved(folder, text):
    (folder / "homes.csv").write_text(text)
    homes = HomesFile(folder / "homes.csv").everything()
    assert ([*homes.ids], homes.appliances_kwh) == ([*HOMES.ids], {})
    assert (homes.bills_kwh, homes.statics) == (pytest.approx(HOMES.bills_kwh), pytest.approx(HOMES.statics))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: no header"),
        ("home,total_1\n", "line 1: no homes"),
        ("home,jan\na,1\n", "line 1: no bills"),
        ("home,total_1,total_01\na,1,1\n", "line 1: there are two columns total_1"),
        ("home,total_1 (Wh)\na,1\n", "line 1: total_1 is in Wh: energy must be in kWh"),
        ("home,total_1\na,1\nb,lots\n", "line 3: total_1: 'lots' is no number"),
        ("home,total_1\na,-5\n", "line 2: total_1: '-5' is negative"),
        ("home,total_1\na,450000\n", "line 2: total_1: '450000' is past the limit"),
        ("home,total_1\na,1,5\n", "line 2: 3 cells, where the header has 2"),
        ("home,total_1\n,1\n", "line 2: the home has no name"),
        ("home;total_1\na;1,234\n", "line 2: 1,234 could have decimals or thousands"),
    ],
)
def test_a_bad_table_is_refused_by_line_and_the_old_output_stays(folder, text, message):
    (folder / "homes.csv").write_text(text)
    (folder / "out.csv").write_text("old")
    assert f"homes.csv, {message}" in match(status=2)
    assert (folder / "out.csv").read_text() == "old"


def test_a_fleet_needs_appliances_and_each_home_once_and_is_never_overwritten(folder):
    assert "no appliance is known" in match(fleet="homes.csv", status=2)
    assert "would overwrite an input" in match(out="fleet.csv", status=2)
    (folder / "fleet.csv").write_text(table(FLEET[np.array([0, 1, 0])]))
    assert "fleet.csv, line 4: home h0_0 is already on line 2" in match(status=2)


def test_the_file_holds_the_estimates_rounded_down_and_names_stay_text(folder):
    homes = replace(HOMES, ids=np.array(["=1+1", '"Flat 2, ""Elms"""', "#3"], object), bills_kwh=HOMES.bills_kwh * 5)
    (folder / "homes.csv").write_text(table(homes))
    match()
    rows, hvac = read_rows(folder / "out.csv"), Matcher(FLEET).match(homes).appliances["hvac"]
    assert [row["home"] for row in rows] == ["'=1+1", 'Flat 2, "Elms"', "#3"]
    assert [row["hvac_twins"].split("|") for row in rows] == hvac.twins.tolist()
    for end, kwh in ("", hvac.kwh), ("_low", hvac.low_kwh), ("_high", hvac.high_kwh):
        written = np.array([[float(row[f"hvac_{month}{end}"]) for month in range(1, 13)] for row in rows])
        assert written == pytest.approx(kwh, rel=0.001, abs=0.011)


def test_exports_are_gathered_from_a_folder_and_the_latest_of_a_home_counts(folder):
    (folder / "a.json").write_text(json.dumps(export("a", 2, 20), indent=2))
    (folder / "more.jsonl").write_text("\n".join(map(json.dumps, [export("b", 1, 30), export("a", 1, 10)])))
    fleet = HomesFile(folder).fleet()
    assert ([*fleet.ids], [*fleet.appliances_kwh], [*fleet.bills_kwh[:, 0]]) == (["a", "b"], ["fridge"], [20, 30])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (json.dumps(export("b", 1, 1, version=3, more=1)), "the export has version 3"),
        (json.dumps(export("b", 1, -1)), "not an export: total.1.kwh"),
        ('{"version": 1, "ho', "not an export: Invalid JSON"),
    ],
)
def test_a_bad_export_is_refused_by_line(folder, line, message):
    (folder / "fleet.jsonl").write_text(f"{json.dumps(export('a', 1, 1))}\n{line}\n")
    assert f"fleet.jsonl, line 2: {message}" in match(fleet="fleet.jsonl", status=2)


def test_a_homes_name_that_is_not_utf_8_is_still_exported():
    assert (
        json.loads(gemello("export", "--bill", "2025-11=412", "--home", "Z\udce4hler").output)["home"] == "Z\ufffdhler"
    )


def test_evaluate_and_select_compare_with_their_baselines(folder):
    fleet = replace(FLEET, appliances_kwh={"hvac": FLEET.appliances_kwh["hvac"]})
    (folder / "fleet.csv").write_text(table(fleet))
    assert "by fleet size" in gemello("evaluate", "fleet.csv", "--folds", 3, "--out", "report").output
    scores = {row["method"]: float(row["accuracy"]) for row in read_rows(folder / "report/scores.csv")}
    assert scores["oracle"] > scores["fleet median"] < scores["twins"]
    assert {path.stem for path in folder.glob("report/*.png")} == {"methods", "features", "fleet_size"}
    assert "hvac accuracy" in gemello("select", "fleet.csv", "-n", 3, "--out", "chosen.csv").output
    assert sum(int(row["stands_for"]) for row in read_rows(folder / "chosen.csv")) == len(fleet)
    assert "cannot choose 7 of the 3" in gemello("select", "homes.csv", status=2).output


def test_the_rows_of_homes_with_different_bills_can_be_joined_into_one_table(folder):
    for home, bill in ("a", "2025-11=412"), ("b", "2025-02=530"):
        gemello("features", "--bill", bill, "--home", home, "--out", f"{home}.csv")
    (folder / "homes.csv").write_text((folder / "a.csv").read_text() + (folder / "b.csv").read_text())
    bills_kwh = HomesFile(folder / "homes.csv").everything().bills_kwh
    assert (bills_kwh[0, 10], bills_kwh[1, 1]) == (412, 530)


def test_two_bills_for_one_month_are_refused():
    assert "given twice" in gemello("export", "--bill", "2025-11=412", "--bill", "2025-11=530", status=2).output


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize("title", ["", "-\n" * 20 + "-" * 65_500 + "\n"], ids=["early", "late"])
def test_names_that_differ_in_an_accent_stay_two_homes(folder, encoding, title):
    header, row = TEXT.splitlines()[:2]
    rows = [name + row[row.index(",") :] for name in ("Müller", "Möller")]
    (folder / "homes.csv").write_bytes("\n".join([title + header, *rows]).encode(encoding))
    ids = list(HomesFile(folder / "homes.csv").everything().ids)
    assert len(set(ids)) == 2 if title and encoding == "cp1252" else ids == ["Müller", "Möller"]
