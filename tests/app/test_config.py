import re
from pathlib import Path

import pytest

from edged.app.config import read_config
from edged.base.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "config.example.yaml"
SMALLEST = """\
home: {id: flat7, timezone: Europe/London}
state_dir: state
nodes:
  emontx: {serial: /dev/ttyUSB0}
channels:
  grid: [emontx.1]
"""


def read(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return read_config(tmp_path / "config.yaml")


def test_the_example_is_valid_as_it_is_and_with_every_section_switched_on(tmp_path):
    assert read_config(EXAMPLE).mqtt is None
    config = read(tmp_path, re.sub(r"(?m)^( {0,2})# (?!Settings)", r"\1", EXAMPLE.read_text()))
    assert config.influxdb.password_file == tmp_path / "influxdb.token"
    assert config.metered == ("heat_pump", "dryer")
    assert config.billing.tariffs[0].bands[0].start == "00:30"


@pytest.mark.parametrize("host", ["pi.local", "core-mosquitto", "192.168.1.4", "::1", "fe80::1%eth0"])
def test_a_broker_may_have_any_name_or_address(tmp_path, host):
    assert read(tmp_path, f"{SMALLEST}mqtt: {{host: '{host}'}}").mqtt.host == host


def test_relative_paths_start_from_the_file(tmp_path):
    assert read(tmp_path, SMALLEST).library_path == tmp_path / "state/library.yaml"


def test_document_marks_around_the_settings_change_nothing(tmp_path):
    assert read(tmp_path, f"---\n{SMALLEST}---\n") == read(tmp_path, SMALLEST)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALLEST + "billing: {alternatives: {A: {price_per_kwh: 1, prices_topic: a}}}", "needs an `mqtt` section"),
        (SMALLEST + "billing: {alternatives: {A: {price_per_kwh: 1, prices_entity: a.b}}}", "needs a `home_assistant`"),
        (SMALLEST + "mqtt: {hots: pi}", "line 7: mqtt.hots: unknown key"),
        (SMALLEST + "mqtt: {port: 99999}", "line 7: mqtt.port: is too large: write 65535 or less"),
        (SMALLEST + "influxdb: {url: localhost}", "line 7: influxdb.url: give an address such as"),
        (SMALLEST + "influxdb: {url: 'http://me:hunter2@localhost'}", "influxdb.url: give the login as"),
        (SMALLEST + "mqtt: {password: hunter2, password_file: f}", "line 7: mqtt: give `password` or"),
        (SMALLEST + "mqtt: {password: hunter2}", "line 7: mqtt: a password needs a `username`"),
        (SMALLEST + "mqtt: {host: 'mqtt://u:hunter2@pi'}", "line 7: mqtt.host: give only a name or an address"),
        (SMALLEST + "mqtt: {host: 'u:hunter2'}", "line 7: mqtt.host: give only a name or an address"),
        (SMALLEST + "influxdb: {url: 'http://me:hunter2'}", "line 7: influxdb.url: give an address such as"),
        (SMALLEST.replace("serial: /dev/ttyUSB0", "mqtt: 'mqtt://u:hunter2@pi/a'"), "give only the topic"),
        (SMALLEST + "mqtt: {username: u, password:hunter2}", "line 7: mqtt: an unknown key with no value"),
        (SMALLEST + "mqtt: {username: u, password: ab,hunter2}", "line 7: mqtt: an unknown key with no value"),
        (SMALLEST + "mqtt: {password=hunter2: x}", "line 7: mqtt.password...: unknown key"),
        (SMALLEST + "mqtt: {password:hunter2, password:hunter2}", "line 7: password... is given twice"),
        (SMALLEST + "web:\n  password: #hunter2", "line 8: web.password: is empty. Put quotes"),
        (SMALLEST + "web:\n  password: !hunter2", "line 8: web.password: is empty"),
        (SMALLEST + "web: {password: ''}", "line 7: web.password: is empty"),
        (SMALLEST + "web:\n  password_file:", "line 8: web.password_file: is empty"),
        (SMALLEST.replace("London", "Lundon"), "line 1: home.timezone: "),
        (SMALLEST.replace("Europe/London", "Europe"), "line 1: home.timezone: "),
        (SMALLEST.replace("flat7", "flat 7"), "line 1: home.id: 'flat 7' is no id"),
        (SMALLEST.replace("flat7", "flat7_replay"), "line 1: home.id: an id that ends in _replay"),
        (SMALLEST.replace("[emontx", "[emonpi"), "line 5: channels: there is no node emonpi"),
        (SMALLEST.replace("serial: /dev/ttyUSB0", "mqtt: emon/tx"), "needs an `mqtt` section"),
        (SMALLEST + "settle_s:", "line 7: settle_s: is empty: write a number"),
        (SMALLEST + "settle_s: 0,5", "line 7: settle_s: write a number, such as 12 or 0.25, with no unit and no comma"),
        (SMALLEST + "mqtt:\n  host:", "line 8: mqtt.host: is empty: write one piece of text"),
        (SMALLEST + "mqtt: {port: hunter2}", "line 7: mqtt.port: write a whole number"),
        (SMALLEST + "web:", "line 7: web: is empty: write keys and values"),
        (SMALLEST.replace("Europe/London", "''"), "line 1: home.timezone: is empty"),
        (SMALLEST.replace("  emontx:", "  Emon Tx:"), "line 4: nodes.Emon Tx: 'Emon Tx' is no id"),
        (SMALLEST.replace("serial: /dev/ttyUSB0", "entity: Power"), "line 4: nodes.emontx.entity: has the wrong form"),
        (f"```yaml\n{SMALLEST}```", "line 1: ``` or ~~~ only frames an example"),
        (SMALLEST + "```", "line 7: ``` or ~~~ only frames an example"),
        (SMALLEST + "web:\n  password: @hunter2", "line 8: a sign such as @"),
        (SMALLEST + "web:\n  password: 'hunter2\n\n", "line 8: a quote opens here"),
        (SMALLEST + 'web:\n  password: "\\hunter2"', "line 8: a backslash"),
        (SMALLEST + "web:\n  password: hunter2: x", "line 8: a colon is out of place"),
        (SMALLEST + "hunter2\n\nsettle_s: 1", "line 7: this is no `key: value`"),
        (SMALLEST + " settle_s: 1", "line 7: this does not fit with the lines above"),
        (SMALLEST.replace("1]", "1") + "settle_s: 1", "line 6: a list opens here"),
        (SMALLEST.replace("London}", "London"), "line 1: a group of keys opens here"),
        (SMALLEST + "---\nmqtt: {host: pi}", "line 8: a second document"),
        (SMALLEST + "# \x1b[0m", "line 7: not UTF-8 text, or a control character"),
        (SMALLEST.replace("  grid", "\tgrid"), "line 6: has a tab or a no-break space"),
        (SMALLEST.replace("  grid", "\xa0\xa0grid"), "line 6 has a tab or a no-break space"),
        (SMALLEST.replace("dir: ", "dir:\xa0"), "line 2: has a tab or a no-break space"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_wrong_key_or_value_is_named_with_its_place_and_no_secret(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        read(tmp_path, text)
    assert message in str(caught.value)
    assert "hunter2" not in str(caught.value)
