"""Meters' files, all made up from one home: each gives its energy at the right time, at once or by the option that its
refusal names.
"""

import re

import numpy as np
import pytest

from edged.base.errors import InputError
from rigs.meter_files import (
    BY_DAY,
    END,
    EXPORT,
    HOURS,
    IMPORT,
    LOCAL,
    PLAIN,
    QUARTERS,
    SOLAR,
    START_S,
    SUNNY,
    USE,
    WHOLE,
    commas,
    first_advice,
    table,
)


def daily_totals(kwh):
    return np.append(0, kwh.reshape(-1, 96).cumsum(axis=1))


def readings(header, values, row="{t},{0}"):
    return table(header, row, np.asarray(values, float))


def nem12(*streams):
    lines = ["100,NEM12,202606170400,MDP,RETAILER"]
    for nmi, suffix, unit, minutes, values in streams:
        lines.append(f"200,{nmi},E1B1,{suffix},{suffix},,M1,{unit},{minutes},")
        padded = np.pad(values, (32, 64), constant_values=0).reshape(4, -1, minutes // 15).sum(axis=2)  # to UTC+10
        lines += [f"300,202606{13 + n},{','.join(map(str, day.round(3)))},A,,,," for n, day in enumerate(padded)]
    return "\n".join([*lines, "900"])


def green_button(*meters):
    """On one line, with the types last, so that only the links say which is whose."""
    blocks, types = [], []
    for n, (flow, unit, power, every, kwh) in enumerate(meters):
        intervals = "".join(
            f"<e:IntervalReading><e:timePeriod><e:duration>{900 * every}</e:duration>"
            f"<e:start>{START_S + 900 * every * k}</e:start></e:timePeriod>"
            f"<e:value>{value * 10 ** (3 - power):.0f}</e:value></e:IntervalReading>"
            for k, value in enumerate(kwh.reshape(-1, every).sum(axis=1))
        )
        blocks.append(
            f'<entry><link rel="self" href="M/{n}"/><link rel="related" href="M/{n}/IntervalBlock"/>'
            f'<link rel="related" href="T/{n}"/><content><e:MeterReading/></content></entry>'
            f'<entry><link rel="up" href="M/{n}/IntervalBlock"/>'
            f"<content><e:IntervalBlock>{intervals}</e:IntervalBlock></content></entry>"
        )
        types.append(
            f'<entry><link rel="self" href="T/{n}"/><content><e:ReadingType><e:flowDirection>{flow}</e:flowDirection>'
            f"<e:powerOfTenMultiplier>{power}</e:powerOfTenMultiplier><e:uom>{unit}</e:uom></e:ReadingType>"
            "</content></entry>"
        )
    return f'<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">{"".join(blocks + types)}</feed>'


HISTORY = "entity_id,state,last_changed"
INFLUX = ",result,table,_start,_stop,_time,_value,_field,_measurement"
RANGE = ",,0,2026-06-12T22:00:00Z,2026-06-15T22:00:00Z,"
COUNTER = 4200 + np.append(0, np.cumsum(USE))
ROW = np.arange(len(COUNTER))
FIRST_DAY = slice(97)

AT_ONCE = {
    "a total with no header": (table("", "{t},{0}", USE, totals=4200), PLAIN),
    "a total in Wh with no header": (table("", "{t},{0:.0f}", 1000 * USE, totals=4.2e6), PLAIN),
    "a total from nothing": (table("time,Zähler", "{t},{0}", USE, totals=0), PLAIN),
    "a total called power": (table(HISTORY, "sensor.power_meter,{0},{u:%FT%T}Z", USE, totals=90), PLAIN),
    "a total for each day": (readings("time,kWh today", daily_totals(USE)), PLAIN),
    "a total that drops out": (readings("time,kWh", np.where(ROW % 50 == 30, 0, COUNTER)), {"sum": USE}),
    "a total that is out for long": (readings("time,kWh", np.where(ROW // 10 == 4, 0, COUNTER)), {"sum": USE}),
    "a total with missing rows": (readings("time,kWh", np.where(ROW // 10 == 4, np.nan, COUNTER)), {"sum": USE}),
    "a total whose meter is changed": (readings("time,kWh", COUNTER - COUNTER[99] * (ROW >= 100)), PLAIN),
    "a total that turns back": (table("time,Net (kWh)", "{t},{0}", USE - SOLAR, totals=4200), SUNNY),
    "a total beside each interval": (
        table("Start,Stand (kWh),Menge (kWh)", LOCAL + ",{0},{1}", COUNTER[1:], USE), PLAIN),
    "totals of two entities": (
        table(HISTORY, "sensor.grid_import,{0},{u:%FT%T}Z", IMPORT, totals=700)
        + table("", "sensor.grid_export,{0},{u:%FT%T}.004Z", EXPORT, totals=300), SUNNY),
    "totals in two files": (
        {"a.csv": "".join((lines := table("", "{t},{0}", USE, totals=4200).splitlines(True))[FIRST_DAY]),
         "b.csv": "".join(lines[FIRST_DAY.stop:])}, PLAIN),
    "registers beside a peak": (
        table("time,Import T1 kWh,Import T2 kWh,Export T1 kWh,Export T2 kWh,L1 max W", LOCAL + ",{0},{1},900,{2},7{n}",
              IMPORT * ~BY_DAY, IMPORT * BY_DAY, EXPORT, totals=5100), SUNNY),
    "registers by OBIS code": (
        table("Zeit;1-0:1.8.1 [kWh];1-0:1.8.2 [kWh];1-0:2.8.0 [kWh]", LOCAL + ";{0};{1};{2}",
              IMPORT * ~BY_DAY, IMPORT * BY_DAY, EXPORT, totals=5100), SUNNY),
    "registers beside their sum": (
        table("time,Import (kWh),Import A (kWh),Import B (kWh)", LOCAL + ",{0},{1},{2}", USE, USE / 2, USE / 2), PLAIN),
    "hourly registers beside gas": (
        table("Hour Start,Stroom 1,Stroom 2,Stroom 1 Returned,Gas", LOCAL + ",{0},{1},{2},0.04",
              IMPORT * ~BY_DAY, IMPORT * BY_DAY, EXPORT, every=4), SUNNY | {"every": 4}),
    "peak and off-peak by day": (
        table("Date,Peak (kWh),Off-peak (kWh)", "{s:%F},{0},{1}", USE * BY_DAY, USE * ~BY_DAY, every=96),
        PLAIN | {"every": 96}),
    "energy beside demand": (table("time,Usage (kWh),Demand (kW)", LOCAL + ",{0},{1}", USE, 7 * USE), PLAIN),
    "energy beside its price": (table("time,kWh,Preis (ct/kWh),kVArh", LOCAL + ",{0},31.2,0.01", USE), PLAIN),
    "a unit before a channel": (
        table("Date/time UTC,Active energy Wh (1),Returned energy Wh (1),Min V", "{u:%F %R},{0},{1},231",
              1000 * IMPORT, 1000 * EXPORT), SUNNY),
    "a unit in the title": (
        table("Numéro;Début;Unité\n11111111111111;13/06/2026;W\nHorodate;Valeur", "{e:%FT%T%z};{0}", 4000 * USE),
        PLAIN),
    "a unit in a foreign column": (commas(table("Tijd;Volume;Eenheid", LOCAL + ";{0};kWh", USE)), PLAIN),
    "a trailing separator": (commas(table("Zeitpunkt;Verbrauch (kWh);Güte;", "{e:%d.%m.%Y %R};{0};G;", USE)), PLAIN),
    "export alone": (table("Start,Export (kWh)", LOCAL + ",{0}", EXPORT), {"import": 0 * USE, "export": EXPORT}),
    "export as negative": (table("time,Import (kWh),Export (kWh)", LOCAL + ",{0},{1}", IMPORT, -EXPORT), SUNNY),
    "import and export under an address": (
        table("Account,1111111111\n\nTYPE,DATE,START TIME,END TIME,IMPORT (kWh),EXPORT (kWh),COST,NOTES",
              "Electric usage,{s:%F,%R},{e:%R},{0},{1},$0.03", IMPORT, EXPORT), SUNNY),
    "a daily solar report": (
        table("Date,Energy Produced (Wh),Energy Consumed (Wh),Exported to Grid (Wh),Imported from Grid (Wh)",
              "{s:%m/%d/%Y},{0},{1},{2},{3}", *(1000 * kwh for kwh in (SOLAR, USE, EXPORT, IMPORT)), every=96),
        WHOLE | {"every": 96}),
    "a daily report with a battery": (
        table("Date,Production (kWh),Consumption (kWh),Export (kWh),Import (kWh)", "{s:%F},{0},{1},{2},{3}",
              SOLAR, USE, EXPORT / 2, IMPORT / 4, every=96), {"house": USE, "import": IMPORT / 4, "every": 96}),
    "dates as a spreadsheet counts them": (
        re.sub(r"2026-06-(..)", lambda day: str(46173 + int(day[1])), table("Date,Time,kWh", "{s:%F,%R},{0}", USE)),
        PLAIN),
    "times of day before their dates": (
        table("Tot tijd;Tot datum;Van tijd;Van datum;kWh", "{e:%R;%F};{s:%R;%F};{0}", USE), PLAIN),
    "a last row with no line end": (table("Start,kWh,Notes", LOCAL + ",{0}", USE).rstrip(), PLAIN),
    "a label spelt in two ways": (
        table("Start,Type,kWh", LOCAL + ",Grid import,{0}", IMPORT).replace("Grid import", "GRID\xa0IMPORT", 5)
        + table("", LOCAL + ",Grid export,{0}", EXPORT), SUNNY),
    "InfluxDB's days": (table(INFLUX, RANGE + "{v:%FT%T}Z,{0},kWh,energy", USE, every=96), PLAIN | {"every": 96}),
    "whole intervals in a cell": (table("Period,kWh", f"{LOCAL} - {END},{{0}}", USE), PLAIN),
    "an interval's end like an offset": (table("Period,kWh", LOCAL + "-{e:%R},{0}", USE), PLAIN),
    "names run together": (table("time,maxPower,energyWh,unitPrice", "{t},{0},{1},0.3", 7000 * USE, 1000 * USE), PLAIN),
    "a row for each OBIS code": (
        table("Zeit;OBIS;Wert;Einheit", LOCAL + ";1.8.0;{0};kWh", IMPORT, totals=99)
        + table("", LOCAL + ";2.8.0;{0};kWh", EXPORT, totals=9), SUNNY),
    "end stamps in UTC": (table("time,kWh", "{v:%FT%T}Z,{0}", USE), PLAIN),
    "end stamps, newest first": ("time,kWh\n" + "".join(table("", END + ",{0}", USE).splitlines(True)[::-1]), PLAIN),
    "InfluxDB's windows": (table(INFLUX, RANGE + "{v:%FT%T}Z,{0},value,P1", USE * 1000 / 12, every=48),
        PLAIN | {"every": 48}),
    "InfluxDB's windows, at their start": (table(INFLUX, RANGE + "{u:%FT%T}Z,{0},value,P1", 4000 * USE), PLAIN),
    "two foreign times, the later first": (table("Bis;Von;kWh", f"{END};{LOCAL};{{0}}", USE), PLAIN),
    "text in UTC beside Unix time": (table("Time,Unix,Aggregate", "{u:%F %T},{t},{0}", 4000 * USE), PLAIN),
    "local time beside UTC": (table("Time,Time (UTC),kWh", LOCAL + ",{u:%F %R},{0}", USE), PLAIN),
    "a row's number like a time": (table("Nr,Datum,kWh", "1700000{n:03}," + LOCAL + ",{0}", USE), PLAIN),
    "a meter's number like a time": (
        table("MPRN,Serial Number,Read Value,Read Type,Read Date and End Time",
              "10000000009,0031111111,{0},Active Import Interval (kW),{e:%d-%m-%Y %R}", 4 * IMPORT)
        + table("", "10000000009,0031111111,{0},Active Export Interval (kW),{e:%d-%m-%Y %R}", 4 * EXPORT), SUNNY),
    "a row for each direction and tariff": (
        "Van;Tot;Register;Volume;Eenheid;Status\n" + "".join(sorted("".join(
            table("", f"{LOCAL};{END};{name};{{0}};kWh;Goed", kwh, keep=lambda hour, day=day: (7 <= hour < 23) == day)
            for name, kwh, day in [("Afname Dag", IMPORT, True), ("Afname Nacht", IMPORT, False),
                                   ("Injectie Dag", EXPORT, True), ("Injectie Nacht", EXPORT, False)]
        ).splitlines(True))), SUNNY),
    "a mark of quality is no label": (
        table("time,kWh,Quality", LOCAL + ",{0},A", USE).replace("2,A", "2,E"), PLAIN),
    "empty rows before a feed began": (
        "".join(f"{START_S - 900 * n},null\n" for n in range(9600, 0, -1)) + table("", "{t},{0}", 4000 * USE), PLAIN),
    "import and export in a file each": (
        {"in.csv": table("Start,Consumption (kWh)", LOCAL + ",{0}", IMPORT),
         "out.csv": table("Start,Export (kWh)", LOCAL + ",{0}", EXPORT)}, SUNNY),
    "solar in a file with no nights": (
        {"grid.csv": table("time,Grid (W)", "{t},{0}", 4000 * (USE - SOLAR)),
         "roof.csv": table("Start,Solar (Wh)", LOCAL + ",{0}", 1000 * SOLAR, keep=lambda hour: 6 < hour < 20)}, WHOLE),
    "exports that overlap": (
        {"a.csv": table("Start,kWh", LOCAL + ",{0}", USE[:192]), "b.csv": table("Start,kWh", LOCAL + ",{0}", USE)},
        PLAIN),
    "NEM12": (
        nem12(("2000000001", "E1", "kWh", 15, IMPORT * BY_DAY), ("2000000001", "E2", "Wh", 15, 1000 * IMPORT * ~BY_DAY),
              ("2000000001", "B1", "KWH", 30, EXPORT), ("2000000001", "Q1", "kVArh", 30, USE)), SUNNY | {"every": 2}),
    "Green Button": (
        green_button((1, 72, -3, 1, IMPORT), (19, 72, 0, 1, EXPORT), (1, 72, 0, 96, IMPORT), (1, 169, 0, 4, USE)),
        SUNNY),
}  # fmt: skip

BY_OPTION = {
    "kWh with no unit": (table("Zeit,Verbrauch", LOCAL + ",{0}", USE), PLAIN),
    "Wh with no unit": (table("Zeit,Verbrauch", LOCAL + ",{0}", 1000 * USE), PLAIN),
    "Wh called kWh": (table("time,kWh", LOCAL + ",{0}", 1000 * USE), PLAIN),
    "daily readings": (table("Datum;Zählerstand", "{s:%d.%m.%Y};{0}", np.tile(USE, 4), every=96, totals=4200),
        {"sum": np.tile(USE, 4)}),
    "a short total": (table("time,kWh", "{t},{0}", USE, every=48, totals=7), PLAIN | {"every": 48}),
    "a bare total that turns back": (table("", "{t},{0}", USE - SOLAR, totals=4200), SUNNY),
    "foreign export alone": (table("Zeit,Einspeisung (kWh)", LOCAL + ",{0}", EXPORT),
        {"import": 0 * USE, "export": EXPORT}),
    "foreign export first": (table("Zeit,Einspeisung (kWh),Bezug (kWh)", LOCAL + ",{0},{1}", EXPORT, IMPORT), SUNNY),
    "foreign totals": (table("Zeit,Vente (kWh),Achat (kWh)", LOCAL + ",{0},{1}", EXPORT, IMPORT, totals=80), SUNNY),
    "foreign use and solar": (table("Zeit,Erzeugung (kWh),Haus (kWh)", LOCAL + ",{0},{1}", SOLAR, USE), WHOLE),
    "use and solar": (table("time,Consumption (kWh),Solar (kWh)", LOCAL + ",{0},{1}", USE, SOLAR), WHOLE),
    "export called generation": (
        table("time,Consumption (kWh),Generation (kWh)", LOCAL + ",{0},{1}", IMPORT, EXPORT), SUNNY),
    "foreign labels": (
        table("Ora;Tipo;kWh", LOCAL + ";Prelevata;{0}", IMPORT) + table("", LOCAL + ";Immessa;{0}", EXPORT), SUNNY),
    "phases": (table("time,L1 (W),L2 (W),L3 (W)", "{t},{0},{1},{2}", 2000 * USE, 1000 * USE, 1000 * USE), PLAIN),
    "phases beside their sum": (
        table("time,R (W),S (W),Summe (W)", "{t},{0},{1},{2}", 3000 * USE, 1000 * USE, 4000 * USE), PLAIN),
    "a file for each leg": (
        {"leg 1.dat": table("", "{t} {0}", 3000 * USE), "leg 2.dat": table("", "{t} {0}", 1000 * USE)}, PLAIN),
    "a file for each phase, with its export": (
        {f"em_{n}.csv": table("time,Energy (Wh),Returned (Wh)", "{t},{0},{1}", share * IMPORT, share * EXPORT)
         for n, share in enumerate((500, 300, 200))}, SUNNY),
    "a foreign peak": (table("Zeit,Spitze (W),Bezug (kWh)", LOCAL + ",{0},{1}", 7000 * USE, USE), PLAIN),
    "feeds of the grid and of solar": (
        {"12.csv": table("", "{t},{0}", 4000 * (USE - SOLAR)), "13.csv": table("", "{t},{0}", 4000 * SOLAR)}, WHOLE),
    "feeds of use and of solar": (
        {"12.csv": table("", "{t},{0}", 4000 * SOLAR), "13.csv": table("", "{t},{0}", 4000 * USE)}, WHOLE),
    "totals of each direction in a file": (
        {"a.csv": table("", "{t},{0}", EXPORT, totals=90), "b.csv": table("", "{t},{0}", IMPORT, totals=70)}, SUNNY),
    "a total called watts": (table("time,Power (W)", "{t},{0}", USE, totals=4200), PLAIN),
    "kW called W": (table("time,Power (W)", "{t},{0}", 4 * USE), PLAIN),
    "kWh called Wh": (table("time,Energy (Wh)", "{t},{0}", USE), PLAIN),
    "two directions and their net": (
        table("time,Delivered kWh,Received kWh,Net kWh", LOCAL + ",{0},{1},{2}", IMPORT, EXPORT, USE - SOLAR), SUNNY),
    "end stamps from midday": (
        "time,kWh\n" + "".join(table("", END + ",{0}", USE).splitlines(True)[48:]), {"import": USE * (QUARTERS >= 48)}),
    "hours counted from 1": (table("Fecha;Hora;kWh", "{s:%d/%m/%Y};{h};{0}", USE, every=4), PLAIN | {"every": 4}),
}  # fmt: skip


@pytest.mark.parametrize("form", AT_ONCE)
def test_a_file_that_shows_what_it_is_needs_no_option(replay, form):
    replay.reads(*AT_ONCE[form])


@pytest.mark.parametrize("form", BY_OPTION)
def test_any_other_is_refused_and_the_option_that_the_refusal_names_reads_it(replay, form):
    files, right = BY_OPTION[form]
    refusal = replay(files)
    assert refusal.exit_code == 2, refusal.output
    options = first_advice(refusal.stderr)
    if form == "a file for each leg":  # whose unit is in doubt too
        options += first_advice(replay(files, *options).stderr)
    result = replay(files, *options)
    assert result.exit_code == 0, refusal.output + result.output
    replay.gave(right)


def test_with_no_evidence_no_column_is_suggested(replay):
    refusal = replay(table("time,A (W),B (W)", "{t},{0},{1}", 4000 * USE, 900 * USE[::-1])).stderr
    assert "A (W), B (W) could each be the grid" in refusal and "--grid '" not in refusal


def test_it_says_what_it_understood(replay):
    assert replay(AT_ONCE["registers beside a peak"][0]).stderr.splitlines()[1:] == [
        "  import: Import T1 kWh + Import T2 kWh, a running total in kWh",
        "  export: Export T1 kWh + Export T2 kWh, a running total in kWh",
        "  not used: L1 max W",
        "  times: column time, on the clock of Europe/Berlin; about 15 min apart, each the total at its time",
        "Read 2026-06-13 00:00 to 2026-06-16 00:00 (Europe/Berlin): "
        f"import {IMPORT.sum():.3f} kWh, export {EXPORT.sum():.3f} kWh",
    ]


def test_options_name_the_times_the_labels_and_the_directions(replay):
    rows = table("Made,Kanal,Wert,Ab", "2026-07-01 09:00,1,{0}," + LOCAL, IMPORT)
    rows += table("", "2026-07-01 09:05,2,{0}," + LOCAL, EXPORT)
    options = "--time Ab --label Kanal --import 1 --export 2 --unit kWh"
    assert replay(rows, *options.split()).exit_code == 0
    replay.gave(SUNNY)


def test_a_word_of_their_names_stands_for_every_file_of_a_phase(replay):
    files = {
        f"{phase}_{part}.csv": "".join(table("", "{t},{0}", watts * USE).splitlines(True)[rows])
        for phase, watts in (("L1", 3000), ("L2", 1000))
        for part, rows in (("early", slice(96)), ("late", slice(96, None)))
    }
    assert replay(files, "--grid", "L1+L2").exit_code == 0
    replay.gave(PLAIN)


def test_time_that_one_leg_lacks_is_left_out_and_said(replay):
    files = {"a.csv": table("", "{t},{0}", 3000 * USE), "b.csv": table("", "{t},{0}", 1000 * USE[:192])}
    assert "left out 24.00 hours" in replay(files, "--grid", "a+b").stderr
    replay.gave({"import": USE * (QUARTERS < 192)})


def test_one_of_a_standard_files_two_homes_must_be_chosen(replay):
    text = nem12(("2000000001", "E1", "kWh", 15, USE), ("2000000002", "E1", "kWh", 15, USE[::-1]))
    assert "2000000001:E1, 2000000002:E1 could each be the grid" in replay(text).stderr
    assert replay(text, "--grid", "2000000001").exit_code == 0
    replay.gave(PLAIN)


@pytest.mark.parametrize("decimals", [0, 4])
def test_a_long_fast_total_keeps_its_energy_across_blocks_and_resets(read, decimals):
    kwh = np.round(np.arange(100_001) % 30_000 * 0.001, decimals)
    frames = read("time,kWh\n" + "".join(f"{START_S + 2 * n},{value}\n" for n, value in enumerate(kwh)), totals=True)
    assert frames.span_s.sum() == 200_000
    assert frames.house_w @ frames.span_s / 3.6e6 == pytest.approx(100, abs=0.01 if decimals else 1.1)


def test_home_assistants_hourly_statistics_stay_hourly(replay):
    result = replay(table(HISTORY, "sensor.grid_power,{0},{u:%FT%T}Z", 1000 * USE, every=4))
    assert "totals only" in result.stdout


def test_a_sensors_second_phase_far_down_the_table_is_not_dropped(read):
    text = "time,phase,watts\n" + "".join(f"{START_S + n},{p},{300 + n % 7}\n" for p in "RS" for n in range(40_000))
    with pytest.raises(InputError, match="--label"):
        read(text)
    assert read(text, label="phase", columns={"power_w": "R+S"}).house_w.mean() == pytest.approx(606, abs=0.1)


def test_an_empty_reading_in_nem12_is_a_gap(read):
    frames = read("200, 2000000001, E1, E1, E1, , M1, KWH, 30,\n300, 20260613, 1, " + ", 1" * 46 + ", A")
    assert len(frames) == 47 and "no reading" in read.messages


def test_an_appliances_own_meter_is_not_added_as_a_register(replay):
    assert replay(table("time,Haus (kWh),Herd (kWh)", "{t},{0},{1}", USE, 0.4 * (HOURS // 1 == 18))).exit_code == 2
