"""Each form of recording, and each way in which a node is heard."""

import gzip
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from benchmarks.interfaces.table import edged, here, row
from benchmarks.replay import DAY_S, START_S
from edged.io.sources.broker import Broker
from edged.io.sources.inputs import Inputs
from edged.meter.settings import Node
from firmware_bridge.lines import checksum
from rigs.daemons import Cable
from rigs.programs import wait_for
from rigs.servers import Mosquitto

ROWS, FRAMES, BURST = 25_000, 1000, 200  # a broker drops what a subscriber leaves waiting
STOCK_LINE = "MSG:{n},Vrms:240.10,P1:{w},P2:0,P3:12,P4:0,E1:7,E2:0,E3:7,E4:0"
JSON_LINE = '{{"MSG":{n},"Vrms":241.05,"P1":{w}}}'
FORMS = {
    "native": ("time,power_w\n", "{t},{w}"),
    "native, gzipped": ("time,power_w\n", "{t},{w}"),
    "newest first": ("time,power_w\n", "{t},{w}"),
    "ISO 8601": ("time,power_w\n", "{day}T{clock}+00:00,{w}"),
    "spreadsheet": ("Date;Time;Power (W)\n", "{local};{clock};{w},5"),
    "emoncms": ("", "{t},{w}.00"),
    "running total": ("time,kWh\n", "{t},{kwh}"),
    "labelled rows": ("time,direction,W\n", "{t},import,{w}\n{t},export,0"),
    "Grafana": ('sep=,\n"Time","P1"\n', "{day} {clock},{w} W"),
    "Home Assistant": ("entity_id,state,last_changed\n", "sensor.grid_power,{w},{day}T{clock}.000Z"),
    "InfluxDB 1": ("name,tags,time,value\n", "P1,,{t}000000000,{w}"),
    "InfluxDB 2": (",result,table,_time,_value,_field,_measurement\n", ",,0,{day}T{clock}Z,{w},value,P1"),
    "serial log": ("", "{t}.000 " + STOCK_LINE),
    "serial log of our firmware": ("", "{t}.000 {sealed}"),
    "serial log of JSON": ("", "[{day} {clock}] " + JSON_LINE),
}


@cache
def _readings(count: int) -> list[dict[str, object]]:
    readings = []
    for n in range(1, count + 1):
        day, clock = str(datetime.fromtimestamp(time_s := START_S + n, UTC))[:19].split()
        local = ".".join(reversed(day.split("-")))
        said = f"MSG:{n},Vrms:240.10,P1:{300 + n % 7},I1:1.30,Q1:20,AC:1"
        readings.append(
            {"n": n, "t": time_s, "w": 300 + n % 7, "day": day, "clock": clock, "local": local, "kwh": n / 1e4}
            | {"sealed": f"{said}*{checksum(said):04X}"}
        )
    return readings


def forms(folder: Path) -> None:
    def replay(form, times):
        header, template = FORMS[form]
        lines = list(map(template.format_map, _readings(ROWS * times)))
        text = (header + "\n".join(lines[::-1] if form == "newest first" else lines) + "\n").encode()
        (path := folder / "form.csv").write_bytes(gzip.compress(text, 1) if "gzipped" in form else text)
        options = "--timezone", "UTC", "--dates", "day-first", "--every", 60
        options += ("--grid", "p1_w") if form == "serial log" else ()  # of its four clamps
        return edged("replay", path, "--out", folder / "out", *options)

    for form in FORMS:
        row(f"Reading: {form}", f"{ROWS:,} rows", partial(replay, form))
    for form, write in {"NEM12": _nem12, "Green Button": _green_button, "REDD's folder": _redd}.items():
        (own := folder / write.__name__).mkdir()
        row(f"Reading: {form}", f"{ROWS:,} rows", partial(_replay_written, write, own))


def _replay_written(write, folder: Path, times: int):
    for name, text in write(ROWS * times).items():
        (folder / name).write_text(text)
    return edged("replay", folder, "--out", folder.parent / "out", "--every", 60)


def _nem12(count: int) -> dict[str, str]:
    days = (datetime.fromtimestamp(START_S + DAY_S * n, UTC) for n in range(count // 288))
    readings = ",".join(f"0.0{30 + n % 7}" for n in range(288))
    lines = ["100,NEM12,202606170400,MDP,RETAILER", "200,2000000001,E1,E1,E1,,M1,KWH,5,"]
    return {"meter.csv": "\n".join([*lines, *(f"300,{day:%Y%m%d},{readings},A,,,," for day in days), "900"])}


def _green_button(count: int) -> dict[str, str]:
    def block(first):
        readings = "".join(
            f"<e:IntervalReading><e:timePeriod><e:duration>300</e:duration><e:start>{START_S + 300 * n}</e:start>"
            f"</e:timePeriod><e:value>{30 + n % 7}</e:value></e:IntervalReading>\n"
            for n in range(first, first + 288)
        )
        return f"<entry><content><e:IntervalBlock>{readings}</e:IntervalBlock></content></entry>"

    kind = "<entry><content><e:ReadingType><e:uom>72</e:uom></e:ReadingType></content></entry>"
    blocks = "".join(map(block, range(0, count, 288)))
    feed = '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">'
    return {"meter.xml": f"{feed}{kind}{blocks}</feed>"}


def _redd(count: int) -> dict[str, str]:
    """Two legs and a plug, side by side."""
    channel = "".join(map("{t} {w}\n".format_map, _readings(count)))
    return {"labels.dat": "1 mains\n2 mains\n3 oven\n"} | {f"channel_{n}.dat": channel for n in (1, 2, 3)}


def nodes(folder: Path) -> None:
    """The sender's time is counted too."""

    def listen(node, send, times):
        heard, readings = [], _readings(FRAMES * times + 1)

        def work():
            for count, reading in enumerate(readings):
                send(reading)
                if count % BURST == 0:  # the last frame may be held for its further keys
                    wait_for(lambda count=count: len(heard) >= count, "the readings")

        with Inputs({"tx": node}, Broker(host=broker.host, port=broker.port), heard.extend) as inputs:
            wait_for(lambda: inputs.health()["tx"].connected)
            return here(work)

    def key_by_key(reading):
        for key, value in {"MSG": reading["n"], "Vrms": 240.1, "P1": reading["w"]}.items():
            hub.publish(f"emon/tx/{key}", value)

    with Mosquitto(folder / "nodes") as broker, Cable(folder / "cable") as cable:
        hub, serial, mqtt = broker.listen("none").client, Node(serial=str(cable.link)), Node(mqtt="emon/tx")
        for way, node, send in (
            ("serial", serial, lambda reading: cable.send(STOCK_LINE.format_map(reading) + "\r\n")),
            ("MQTT, JSON", mqtt, lambda reading: hub.publish("emon/tx", JSON_LINE.format_map(reading))),
            ("MQTT, a key a topic", mqtt, key_by_key),
        ):
            row(f"A node: {way}", f"{FRAMES:,} frames", partial(listen, node, send))
