"""However a recording is written, it gives the frames of the clean file."""

import gzip
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from numpy.testing import assert_allclose

from edged.meter.settings import Channels

START_S = 1_768_395_910  # 2026-01-14 13:05:10 UTC
WATTS = [1873.5, 312.25, -640.5, 2950.0, 95.5]
TIMES_S = [START_S + 10 * row for row in range(len(WATTS))]


def rows(template, end="\n"):
    return "".join(
        template.format(t=t, w=w, d=datetime.fromtimestamp(t, UTC), c=str(w).replace(".", ","), kw=w / 1000, n=n) + end
        for n, (t, w) in enumerate(zip(TIMES_S, WATTS, strict=True), 1)
    )


CLEAN = "time,power_w\n" + rows("{t},{w}")
INFLUX_HEAD = "#group,false,false,true,true,false,false,true,true\n#default,_result,,,,,,,\n"
INFLUX_NAMES = ",result,table,_start,_stop,_time,_value,_field,_measurement\n"
INFLUX_ROW = ",,0,2026-01-14T00:00:00Z,2026-01-15T00:00:00Z,{d:%FT%T}Z,"
FORMS = {
    "clean": CLEAN,
    "no last newline": CLEAN.rstrip(),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "letter case and spaces": " Time , POWER_W \n" + rows("{t} , {w}"),
    "time last": "power_w,time\n" + rows("{w},{t}"),
    "semicolons and decimal commas": "time;power_w\n" + rows("{t};{c}"),
    "quoted decimal commas": "time,power_w\n" + rows('{t},"{c}"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "time power_w\n" + rows("{d:%F %T}   {w}"),
    "thousands": "time,power_w\n" + rows('{t},"{w:,}"'),
    "title and notes": "Flat 7, January\nExported,2026-01-20\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "comments": "# time,power_w\n" + rows("{t},{w}\n# checked"),
    "joined files": "time,power_w\n" + rows("{t},{w}\ntime,power_w"),
    "units in cells": "time,power_w\n" + rows("{t},{kw} kW"),
    "unit in the header": "Time,Power (kW)\n" + rows("{t},{kw}"),
    "row of units": "time,load\ns,kW\n" + rows("{t},{kw}"),
    "native name and its unit": "time,power_w,solar_w\n,W,W\n" + rows("{t},{w},0"),
    "unit as the only name": "Zeit,kW\n" + rows("{t},{kw}"),
    "unit within the name": "time,Import kW avg\n" + rows("{t},{kw}"),
    "unit in words": "time,Power (kilowatts)\n" + rows("{t},{kw}"),
    "unit in a column": "time,value,unit\n" + rows("{t},{kw},kW"),
    "milliwatts": "time,power_mw\n" + rows("{t},{w}e3"),
    "joined files with units": "time,load\ns,kW\n" + rows("{t},{kw}\ntime,load"),
    "date and time as digits": "time,power_w\n" + rows("{d:%Y%m%d%H%M%S},{w}"),
    "milliseconds": "time,power_w\n" + rows("{t}000,{w}"),
    "ISO with an offset": "time,power_w\n" + rows("{d:%F}T15:{d:%M:%S}+02:00,{w}"),
    "American clock": "time,power_w\n" + rows("{d:%m/%d/%Y %I:%M:%S %p},{w}"),
    "month names": "time;power_w\n" + rows("{d:%d %b %Y %T};{w}"),
    "date and time apart": "Date,Time,Watts\n" + rows("{d:%d.%m.%Y},{d:%T},{w}"),
    "index column": ",when,load\n" + rows("{n},{d:%F %T},{w}"),
    "newest first": "time,power_w\n" + "".join(reversed(rows("{t},{w}").splitlines(keepends=True))),
    "node's keys": "time,MSG,Vrms,P1,E1,T1,pulse\n" + rows("{t},{n},240.1,{w},7,21.5,0"),
    "emoncms feed": rows("{t},{w}"),
    "emoncms feeds, for Excel": rows("{d:%d/%m/%Y %T};{c};null"),
    "emoncms graph": '"Unix timestamp", "emontx:P1", "emontx:Vrms"\n' + rows("{t}, {w}, null"),
    "Grafana": '\ufeffsep=,\r\n"Time","P1","Vrms"\r\n' + rows("{d:%F %T},{w} W,", "\r\n"),
    "Grafana, for Excel": ("Time\tP1\r\n" + rows("{d:%F %T}\t{w} W", "\r\n")).encode("utf-16"),
    "Windows-1252": ("Zähler 7, Küche\ntime,power_w,Außen (°C)\n" + rows("{t},{w},4")).encode("cp1252"),
    "InfluxDB 1": "name,tags,time,value\n" + rows("P1,,{t}000000000,{w}"),
    "InfluxDB 2": INFLUX_HEAD + INFLUX_NAMES + rows(INFLUX_ROW + "240,value,Vrms") + "\n"
    + INFLUX_NAMES.replace("\n", ",node\n") + rows(INFLUX_ROW + "{w},value,P1,emontx"),
    "InfluxDB 2, pivoted": ",result,table,_start,_stop,_time,P1\n" + rows(INFLUX_ROW + "{w}"),
    "serial log": f"{START_S - 5} OpenEnergyMonitor.org\n" + rows("{t}.000 MSG:{n},Vrms:240.10,P1:{w},E1:0,pulse:0"),
    "serial log of JSON": rows('[{d:%F %T}] {{"MSG":{n},"Vrms":241.05,"P1":{w}}}'),
    "serial log as CSV": rows("{d:%FT%T}Z,MSG:{n},Vrms:240.10,P1:{w}"),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("packed", [False, True])
def test_every_form_gives_the_same_frames(read, form, packed):
    frames = read(FORMS[form], packed=packed, timezone=UTC)
    assert_allclose(frames.time_s, TIMES_S, rtol=0, atol=1e-3)
    assert_allclose(frames.grid_w, WATTS)
    assert_allclose(frames.house_w, np.maximum(WATTS, 0))
    assert read.messages == ""


def test_native_columns_are_all_read(read):
    frames = read(
        "time,power_w,voltage_v,current_a,reactive_var,solar_w,outdoor_c,plug:kettle_2\n"
        + rows("{t},100,240,0.5,-20,{n}00,4.5,{n}")
    )
    assert frames.house_w.tolist() == [200, 300, 400, 500, 600]
    assert (frames.voltage_v[0], frames.reactive_var[0], frames.outdoor_c[0]) == (240, -20, 4.5)
    assert np.isnan(frames.current_a).all()  # the grid's current is not the house's while the sun shines
    assert frames.plugs_w["kettle_2"].tolist() == [1, 2, 3, 4, 5]


def test_options_add_reverse_and_scale_columns(read):
    text = "time,W1,I1,W2,I2,PV\n" + rows("{t},100,1,-50,2,0")
    frames = read(text, columns={"power_w": "w1+-2*W2", "plug:oven": "2"})
    assert (frames.grid_w[0], frames.current_a[0], frames.plugs_w["oven"][0]) == (200, 5, 100)


def test_use_and_generation_give_the_grid(read):
    frames = read(",GC,GG\n" + rows("{t},0.4,1.5"), columns={"house_w": "GC", "solar_w": "GG"}, unit="kW")
    assert (frames.house_w[0], frames.solar_w[0], frames.grid_w[0]) == (400, 1500, -1100)


def test_the_settings_put_a_reversed_clamp_right(read):
    text = "time,span_s,power_w,house_w,emontx:p1_w,emontx:s1_va,emontx:q1_var,emontx:p2_w\n"
    text += f"{START_S},1,-500,0,-500,nan,-40,nan\n{START_S + 1},1,-600,0,nan,-600,nan,80\n"
    frames = read(text, channels=Channels(grid=["-emontx.1"], plugs={"fridge": ["emontx.2"]}))
    assert frames.house_w.tolist() == [500, 600]
    assert (frames.reactive_var[0], frames.plugs_w["fridge"][1]) == (40, 80)


def test_settings_for_another_node_leave_a_native_file_alone(read):
    assert_allclose(read(CLEAN, channels=Channels(grid=["-emontx.1"])).grid_w, WATTS)


@pytest.mark.parametrize(
    "name", ["Consumption (kWh)", "KWH/hh (per half hour)", "kWh used", "Energy (kW·h)", "Use\uff08kWh\uff09", "netKWh"]
)
def test_energy_of_each_interval_becomes_power(read, name):
    frames = read(f"Start,{name}\n2026-01-14T00:00Z,0.5\n2026-01-14T00:30Z,0.25\n")
    assert frames.house_w.tolist() == [1000, 500]


METER_TABLES = {
    "Start,Usage": "{start},{kwh} kWh",
    "Start,Energy": "{start},{wh} Wh",
    "Start,Usage,Unit of Measure": "{start},{kwh},kWh",
    "Meter,Start,kWh": "4711,{start},{kwh}",
    "Name,State,Start,kWh": "Ann,TX,{start},{kwh}",
    "Period ending,kWh": "{end},{kwh}",
    "EndTime,kWh": "{end},{kwh}",
    "To,From,kWh": "{end},{start},{kwh}",
    "Date,End time,kWh": "{end:%F,%R},{kwh}",
    "Date,Interval end,kWh": "{start:%F},{end:%R},{kwh}",
    "Day,Time,kWh": "{start:%F},{end:%I:%M %p},{kwh}",
    "Date,End,Start,kWh": "{start:%F},{end:%R},{start:%R},{kwh}",
    "Date,Time,kWh": "{start:%F,%R}-{end:%R},{kwh}",
    "Name,Time,Value,Unit": "Flat 7,{start},{kwh},kWh",
    "Name,Interval end,Value (kWh)": "Flat 7,{end},{kwh}",
    "Name,Date,Time,Value (Wh)": "Flat 7,{start:%F,%R},{wh}",
}


@pytest.mark.parametrize("totalled", [False, True])
@pytest.mark.parametrize("header", METER_TABLES)
def test_a_meters_table_gives_each_intervals_energy_at_its_time(read, header, totalled):
    edges = [datetime(2026, 1, 14, 23, tzinfo=UTC) + timedelta(minutes=30 * n) for n in range(5)]
    lines = (
        METER_TABLES[header].format(start=start, end=end, wh=wh, kwh=wh / 1000)
        for (start, end), wh in zip(pairwise(edges), (500, 250, 750, 100), strict=True)
    )
    total = ["Total" + "," * header.count(",") + "1.6"] if totalled and header.endswith("kWh") else []
    frames = read("\n".join([header, *lines, *total]), timezone=UTC)
    assert_allclose(frames.house_w, [1000, 500, 1500, 200])
    assert frames.time_s.tolist() == [edge.timestamp() for edge in edges[1:]]


def test_an_appliance_that_often_rests_is_no_running_total(read):
    frames = read("time,Wh\n" + "".join(f"{START_S + 900 * n},{100 * (n % 3)}\n" for n in range(90)))
    assert frames.house_w[:3].tolist() == [0, 400, 800]


def test_a_utilitys_table_with_its_unit_and_cost_beside_the_energy(read):
    head = "Name,A N Other\n\nTYPE,DATE,START TIME,END TIME,USAGE,UNITS,COST\n"
    frames = read(head + "".join(f"Electric usage,2026-01-14,0{h}:00,0{h}:59,0.5,kWh,0.12\n" for h in range(3)))
    assert frames.house_w.tolist() == [500] * 3


def test_elapsed_seconds_count_from_the_given_start(read):
    frames = read('"Seconds since start", "P1"\n0, 5\n10, 6\n', start_s=START_S)
    assert frames.time_s.tolist() == TIMES_S[:2]


def test_spreadsheet_serial_dates_are_local_days(read):
    frames = read("time,power_w\n46036.5,1\n46036.50011574,2\n", timezone=ZoneInfo("Europe/Berlin"))
    assert datetime.fromtimestamp(frames.time_s[1], UTC).isoformat() == "2026-01-14T11:00:10+00:00"


def test_damaged_lines_of_a_log_are_counted_and_never_repaired(read):
    log = b"1768395910 MSG:6,P1:290\n1768395920 MSG:7,P1:3\xa500\n1768395930 MSG:8,P1:310\n"
    assert read(log).house_w.tolist() == [290, 310]
    assert "1 row (line 2): a damaged line" in read.messages


def test_a_log_of_two_radio_nodes_follows_the_one_asked_for(read):
    log = rows("{t} OK 6 {n} 0 0 0 0 0 0 0 66 93 (-57)\n{t}.5 OK 19 200 0 0 0 0 0 30 0 (-60)")
    assert read(log, columns={"power_w": "node6:P1"}).house_w.tolist() == [1, 2, 3, 4, 5]


def test_a_file_still_being_written_is_read_up_to_its_last_whole_row(read):
    torn = gzip.compress(f"{START_S + 50},1234.5\n".encode(), compresslevel=0)[:-12]
    assert_allclose(read(gzip.compress(CLEAN.encode()) + torn).grid_w, WATTS)
    assert "ends early" in read.messages


def test_a_plug_alone_is_its_own_mains(read):
    assert_allclose(read("time,plug:kettle\n" + rows("{t},{w}")).grid_w, WATTS)


def test_a_last_line_cut_short_is_not_taken_for_a_reading(read):
    text = f"time,power_w,voltage_v\n{START_S},1873,240\n{START_S + 1},1874,240\n{START_S + 2},18"
    assert read(text).house_w.tolist() == [1873, 1874]
    assert "(line 4): cut short" in read.messages


def test_a_nodes_keys_are_understood_in_home_assistants_names(read):
    states = {"p1": 300, "e1": 5000, "vrms": 24102}
    history = "".join(rows(f"sensor.emontx_{key},{state},{{d:%FT%T}}Z") for key, state in states.items())
    frames = read("entity_id,state,last_changed\n" + history)
    assert (frames.house_w[0], frames.voltage_v[0]) == (300, pytest.approx(241.02))
