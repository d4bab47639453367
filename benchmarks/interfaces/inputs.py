"""Each form of recording, and each way in which a node is heard."""

import gzip
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from benchmarks.interfaces.table import edged, here, row
from benchmarks.replay import START_S
from edged.io.sources.broker import Broker
from edged.io.sources.inputs import Inputs
from edged.meter.settings import Node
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
    "serial log of JSON": ("", "[{day} {clock}] " + JSON_LINE),
}


@cache
def _readings(count: int) -> list[dict[str, object]]:
    readings = []
    for n in range(1, count + 1):
        day, clock = str(datetime.fromtimestamp(time_s := START_S + n, UTC))[:19].split()
        local = ".".join(reversed(day.split("-")))
        readings.append(
            {"n": n, "t": time_s, "w": 300 + n % 7, "day": day, "clock": clock, "local": local, "kwh": n / 1e4}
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
