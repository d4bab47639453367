"""Made-up exports of utilities and monitors: each is right at once, or by an option that its refusal names."""

import re
import shlex
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edged.base.errors import InputError
from rigs import meter_files
from rigs.meter_files import EXPORT, IMPORT, LOCAL, PLAIN, SOLAR, START_S, SUNNY, USE, WHOLE, ZONE, commas, table

DAILY, HOURLY, HALF_HOURLY = {"every": 96}, {"every": 4}, {"every": 2}
EXPORT_ALONE = {"import": 0 * USE, "export": EXPORT}
HOT_WATER = 0.5 * (meter_files.HOURS < 2)
FIRST_DAY = meter_files.QUARTERS < 96
INFLUX = ",result,table,_start,_stop,_time,_value,_field,_measurement"

AT_ONCE = {
    "watts too high to be Wh": (table("", "{t},{0:.2f}", 4000 * USE), PLAIN),
    "a zone in the second column of the time": (table("Date,Time (UTC),kWh", "{u:%F,%R},{0}", USE), PLAIN),
    "a zone in a title": (table("All times are UTC+1\nTime,kWh", "{w:%F %R},{0}", USE), PLAIN),
    "the zone of the moment of export": (table("Saved 2026-07-01 09:00 UTC\nTime,kWh", LOCAL + ",{0}", USE), PLAIN),
    "a zone in a column": (table("Time,Zone,kWh", "{w:%F %R},Europe/London,{0}", USE), PLAIN),
    "a zone under the header": (table("Time,Use\nEurope/London (+01:00),kWh", "{w:%F %R},{0}", USE), PLAIN),
    "a cost called importe": (commas(table("Fecha;Consumo (kWh);Importe", LOCAL + ";{0};{1}", USE, USE / 5)), PLAIN),
    "a cost in pence": (
        table("Consumption (kwh), Estimated Cost Inc. Tax (p), Start, End", "{0}, 2.31, {s:%FT%T%z}, {e:%FT%T%z}",
              USE, every=2), PLAIN | HALF_HOURLY),
    "ends in UTC": (table("timestamp (UTC),energyConsumption (kWh)", "{v:%F %R},{0}", USE), PLAIN),
    "a date of revision, and a row for surplus": (
        "".join(table(header, "'10089001,{s:%m/%d/%Y},06/20/2026 07:31:02,{s:%R}, {e:%R},{0},A," + kind, kwh)
                for header, kind, kwh in [
                    ("ID,USAGE_DATE,REVISION_DATE,START_TIME,END_TIME,USAGE_KWH,ESTIMATED,KIND", "Consumption", IMPORT),
                    ("", "Surplus Generation", EXPORT)]), SUNNY),
    "codes beside a column of units": (
        commas(table("Tunnus;Tuote;Yksikkö;Alkuaika;Määrä", "643000000000000001;8716867000030;kWh;{u:%FT%T}Z;{0}",
                     USE)), PLAIN),
    "a meter's number in the name": (
        commas(table("Datum;Zeit von;Zeit bis;AT0010001 - Verbrauch [kWh];;", "{s:%d.%m.%Y;%T};{e:%T};{0};;", USE)),
        PLAIN),
    "an inverter's five flows": (
        table("Date and time,Consumed directly,Consumption,Energy from grid,Energy to grid,PV production\n"
              "[dd.MM.yyyy HH:mm],[Wh],[Wh],[Wh],[Wh],[Wh]", "{s:%d.%m.%Y %R},{0},{1},{2},{3},{4}",
              *(1000 * kwh for kwh in (USE - IMPORT, USE, IMPORT, EXPORT, SOLAR))), WHOLE),
    "flows from one thing to another": (
        table("time,Grid to battery (kWh),Grid to consumers (kWh),PV to grid (kWh),PV to consumers (kWh)",
              LOCAL + ",0,{0},{1},{2}", IMPORT, EXPORT, USE - IMPORT), SUNNY),
    "a battery under its maker's name": (
        table("Date time,Home (kW),Solar (kW),Powerbox (kW),Grid (kW)", "{s:%FT%T%z},{0},{1},{2},{2}",
              4 * USE, 4 * SOLAR, 2 * (USE - SOLAR)), {"house": USE, "import": IMPORT / 2}),
    "an appliance beside the import": (
        table("Start,Import (kWh),Heat pump (kWh)", LOCAL + ",{0},{1}", USE, USE / 3), PLAIN),
    "gas among the days": (
        table("TYPE,DATE,USAGE,UNITS", "Electric usage,{s:%F},{0},kWh", USE, every=96)
        + table("", "Natural gas usage,{s:%F},1.2,therms", USE, every=96), PLAIN | DAILY),
    "days as a spreadsheet counts them": (
        re.sub(r"#(..)", lambda day: str(46173 + int(day[1])), table("Tag,kWh", "#{s:%d},{0}", USE, every=96)),
        PLAIN | DAILY),
    "days under a plain name": (table("Date,Total energy (kWh)", "{s:%F},{0}", USE, every=96), PLAIN | DAILY),
}  # fmt: skip

BY_OPTION = {
    "Wh with no header": (table("", "{t},{0:.0f}", 1000 * USE), "--unit Wh", PLAIN),
    "half-hours of Wh": (table("", "{t},{0:.2f}", 1000 * USE, every=2), "--unit Wh", PLAIN | HALF_HOURLY),
    "watts low enough to be Wh": (table("", "{t},{0:.2f}", 2000 * USE, every=2), "--unit W", PLAIN | HALF_HOURLY),
    "Wh under the name of a power feed": (table("time,use", "{t},{0}", 1000 * USE), "--unit Wh", PLAIN),
    "InfluxDB's sums of Wh": (
        table(INFLUX, ",,0,2026-06-12T22:00:00Z,2026-06-15T22:00:00Z,{v:%FT%T}Z,{0},value,energy", 1000 * USE),
        "--unit Wh", PLAIN),
    "winter time all year": (table("Time (CET),kWh", "{w:%F %R},{0}", USE), "--file-timezone UTC+01:00", PLAIN),
    "the home's clock called CET": (table("time_cet,kWh", LOCAL + ",{0}", USE), "--file-timezone Europe/Berlin", PLAIN),
    "a zone as Windows names it": (
        table("Time zone: (UTC+01:00) Amsterdam\nTime,kWh", LOCAL + ",{0}", USE),
        "--file-timezone Europe/Berlin", PLAIN),
    "a zone in another language": (table("Zeit (MEZ),kWh", "{w:%F %R},{0}", USE), "UTC+1", PLAIN),
    "days of foreign export": (
        table("Datum,Einspeisung (kWh)", "{s:%d.%m.%Y},{0}", EXPORT, every=96),
        "--export 'Einspeisung (kWh)'", EXPORT_ALONE | DAILY),
    "days of foreign use": (
        table("Datum,Verbrauch (kWh)", "{s:%d.%m.%Y},{0}", USE, every=96), "--import 'Verbrauch (kWh)'", PLAIN | DAILY),
    "days of a foreign export's total": (
        table("Datum,Teruglevering (kWh)", "{s:%F},{0}", np.tile(EXPORT, 4), every=96, totals=4200),
        "--export 'Teruglevering (kWh)'", EXPORT_ALONE | DAILY),
    "days with only the import understood": (
        table("Fecha,Importada (kWh),Vertida (kWh)", "{s:%F},{0},{1}", IMPORT, EXPORT, every=96),
        "--import 'Importada (kWh)' --export 'Vertida (kWh)'", SUNNY | DAILY),
    "days with only the export understood": (
        table("Datum,Bezug (kWh),Export (kWh)", "{s:%F},{0},{1}", IMPORT, EXPORT, every=96),
        "--import 'Bezug (kWh)'", SUNNY | DAILY),
    "days of foreign use beside solar": (
        table("Date,Consommation (kWh),Production (kWh)", "{s:%F},{0},{1}", USE, SOLAR, every=96),
        "--column house_w='Consommation (kWh)'", {"house": USE, "solar": SOLAR} | DAILY),
    "days with three decimals": (
        commas(table("Date;Usage (kWh)", "{s:%F};{0:.3f}", USE, every=96)), "--decimal ,", PLAIN | DAILY),
    "dates as eight digits": (
        table("Date,Generated,Exported,Consumed,Imported", "{s:%Y%m%d},{0:.0f},{1:.0f},{2:.0f},{3:.0f}",
              *(1000 * kwh for kwh in (SOLAR, EXPORT, USE, IMPORT)), every=96), "--unit Wh", WHOLE | DAILY),
    "times as four digits": (table("Date,Time,kWh", "{s:%F,%H%M},{0}", USE), "--time Date+Time", PLAIN),
    "an export meter's consumption": (
        table("Consumption (kWh),Start,End", "{0},{s:%F %R},{e:%F %R}", EXPORT),
        "--export 'Consumption (kWh)'", EXPORT_ALONE),
    "hot water on a register of its own": (
        table("Start,Import (kWh),Controlled load (kWh),Export (kWh)", LOCAL + ",{0},{1},{2}",
              IMPORT, HOT_WATER, EXPORT),
        "--import 'Import (kWh)+Controlled load (kWh)'", SUNNY | {"import": IMPORT + HOT_WATER}),
    "hours that end at 24:00": (
        commas(table("CUPS;Fecha;Hora;Consumo_kWh;Vertida_kWh", "ES01AA;{s:%Y/%m/%d};{h:02}:00;{0};{1}", IMPORT, EXPORT,
                     every=4)), "--import Consumo_kWh --export Vertida_kWh", SUNNY | HOURLY),
}  # fmt: skip


@pytest.mark.parametrize("form", AT_ONCE)
def test_an_export_that_shows_what_it_is_needs_no_option(replay, form):
    replay.reads(*AT_ONCE[form])


@pytest.mark.parametrize("form", BY_OPTION)
def test_any_other_export_is_refused_and_an_option_that_the_refusal_names_reads_it(replay, form):
    text, options, right = BY_OPTION[form]
    refusal = replay(text)
    assert refusal.exit_code == 2 and options in refusal.stderr, refusal.output
    replay.reads(text, right, *shlex.split(options if options.startswith("--") else f"--file-timezone {options}"))


@pytest.mark.parametrize(
    ("name", "hours"),
    {
        "Time (UTC+1)": 1, "Time GMT-05:00": -5, "TIME [utc +5:30]": 5.5, "Time (UTC\u221203)": -3, "Time +0100": 1,
        "time_utc_plus_10": 10, "Time (UTC+9.5)": 9.5, "timeUTC": 0, "Time (Z)": 0, "Time (america/new_york)": -4,
        "Time (CEST)": 2, "Time (CET/CEST)": 2, "Date/Time": 2, "READ START": 2, "Time (ISO)": 2, "Outcome time": 2,
        "Time (Etc/GMT+1)": -1, "Time (Central European Summer Time)": 2, "Time (local time)": 2,
        "Time (Greenwich Mean Time)": 0,
    }.items(),
)  # fmt: skip
def test_times_are_read_in_the_zone_that_their_name_states(read, name, hours):
    times_s = START_S + 10 * np.arange(5)
    clock = timezone(timedelta(hours=hours))
    text = "".join(f"{datetime.fromtimestamp(time_s, clock):%F %T},300\n" for time_s in times_s)
    assert_array_equal(read(f"{name},power_w\n{text}", timezone=ZONE, stamps="end").time_s, times_s)


@pytest.mark.parametrize(
    "name", ["time_utc_1", "Time (UTC+5:15)", "Time (Eastern Time)", "Local standard time", "(EST)"]
)
def test_a_zone_that_is_not_clear_is_asked_for(read, name):
    with pytest.raises(InputError, match="give --file-timezone"):
        read(f"{name},power_w\n2026-06-13 10:00:00,5\n2026-06-13 10:00:10,5\n", timezone=ZONE)


@pytest.mark.parametrize("change", ["03-29", "10-25"])
def test_a_fixed_offset_is_doubted_where_the_times_jump_with_the_clocks(read, change):
    times_s = datetime.fromisoformat(f"2026-{change}T01:00Z").timestamp() + 900 * np.arange(-12, 12)

    def text(clock):
        return "End (UTC+1),kWh\n" + "".join(f"{datetime.fromtimestamp(s, clock):%F %R},0.1\n" for s in times_s)

    assert_array_equal(read(text(timezone(timedelta(hours=1))), timezone=ZONE).time_s, times_s)
    with pytest.raises(InputError, match=r"line 14: .* --file-timezone Europe/Berlin"):
        read(text(ZONE), timezone=ZONE)
    assert_array_equal(read(text(ZONE), timezone=ZONE, file_timezone=ZONE).time_s, times_s)


@pytest.mark.parametrize(
    ("header", "columns"),
    {
        "Bezug (kWh),Lieferung (kWh)": (IMPORT, EXPORT),
        "Lieferung (kWh),Bezug (kWh),Total (kWh)": (EXPORT, IMPORT, IMPORT + EXPORT),
        "Bezug (kWh),Lieferung (kWh),Saldo (kWh)": (IMPORT, EXPORT, IMPORT - EXPORT),
        "Bezug (kWh),Lieferung (kWh),Kosten": (IMPORT * FIRST_DAY, EXPORT * ~FIRST_DAY, USE),
    }.items(),
)
def test_days_of_both_directions_under_foreign_names_must_be_named(replay, header, columns):
    text = table(f"Datum,{header}", "{s:%F}" + ",{}" * len(columns), *columns, every=96)
    assert "with --import, what went to it with --export" in replay(text).stderr
    assert replay(text, "--import", "Bezug", "--export", "Lieferung").exit_code == 0
    given = dict(zip(re.findall(r"[A-Z][a-z]+", header.replace("kWh", "")), columns, strict=True))
    replay.gave({"import": given["Bezug"], "export": given["Lieferung"]} | DAILY)


def test_a_foreign_export_is_not_lost_beside_an_import_when_neither_has_a_unit(replay):
    text = table("Fecha,Import,Vertida", "{s:%F},{0},{1}", IMPORT, EXPORT, every=96)
    assert "give --import Import --export Vertida" in replay(text, "--unit", "kWh").stderr


def test_minutes_of_wh_are_not_taken_for_watts(read):
    text = "".join(f"{START_S + 60 * n},{5 + 40 * (n % 90 == 0)}\n" for n in range(1440))
    with pytest.raises(InputError, match="give --unit Wh"):
        read(text)
    assert read(text, unit="Wh").house_w.min() == 300


def test_days_that_go_with_the_weather_are_asked_about_under_any_name(read):
    days = [datetime.fromtimestamp(START_S, UTC).date() + timedelta(days=n) for n in range(30)]
    with pytest.raises(InputError, match="give --export kWh"):
        read("Date,kWh\n" + "".join(f"{day},{12 if day.day % 7 else 0.4}\n" for day in days))


def test_numbered_half_hours_are_not_taken_for_hours(replay):
    text = re.sub(
        r"#(\d+)", lambda n: str(int(n[1]) % 48 + 1), table("Date,Period,kWh", "{s:%F},#{n},{0}", USE, every=2)
    )
    assert "column Period numbers the intervals of a day" in replay(text, "--time", "Date+Period").stderr
