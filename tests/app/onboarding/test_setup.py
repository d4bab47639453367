"""From settings with no nodes to a daemon that measures."""

import http.client
import json

import pytest
import yaml
from click.testing import CliRunner
from selenium.webdriver.support.select import Select

from edged.app.cli.main import main
from edged.app.config import read_config, read_unfinished
from edged.app.onboarding import wizard
from edged.app.web.client import Client
from edged.app.web.server import serving_site
from edged.base.errors import InputError
from rigs.browser import chromium
from rigs.daemons import Running, write_settings
from rigs.mock_supervisor import ADDRESS, MockSupervisor
from rigs.nodes import ScriptedNode
from rigs.pages import site
from rigs.programs import free_port, wait_for

MARKUP = "<img src=x onerror=alert(1)>"
GRID = {"link": "entity", "address": "sensor.p1", "clamp": 1, "use": "grid"}


def unfinished(folder, web=None, **sections):
    path, port = folder / "config.yaml", free_port()
    path.write_text(
        "# Mine\n" + yaml.safe_dump({"state_dir": "state", "web": {"port": port} | (web or {}), **sections})
    )
    return path, port


@pytest.fixture
def asking(tmp_path, monkeypatch):
    monkeypatch.setattr(wizard, "find_ports", lambda: [str(tmp_path / "port")])
    path, _ = unfinished(tmp_path)
    settings = read_unfinished(path)
    with wizard.Wizard(path, settings) as running, serving_site(running.wsgi, settings.web):
        yield Client(settings.web).ask


def test_in_the_sidebar_an_owner_picks_from_live_watts_and_the_page_takes_over(tmp_path, mosquitto, home_assistant):
    home_assistant.set("sensor.p1", 0.42, "kW", MARKUP)
    home_assistant.set("sensor.edged_home_house_power", 1, "W")
    home_assistant.set("sensor.price", 31, "p/kWh", "Agile")
    web = {"ingress_from": ADDRESS}
    path, port = unfinished(tmp_path, web, home_assistant=home_assistant.settings)
    heard = mosquitto.listen("edged/#")
    with Running(path) as daemon, MockSupervisor(addon_port=port) as supervisor, chromium(tmp_path) as browser:
        browser.driver.get(supervisor.url)
        browser.driver.switch_to.frame(0)
        browser.find("#candidates .amount", "420 W")
        browser.click("summary", "MQTT")
        browser.submit("#mqtt", host=mosquitto.host, port=str(mosquitto.port))
        wait_for(lambda: heard.publish("emon/roof", '{"P1": -800}') or len(browser.all("#candidates .grow")) > 1)
        assert [row.text for row in browser.all("#candidates .grow")] == [MARKUP, "emon/roof, clamp 1"]
        assert not browser.errors()
        browser.submit(
            "#save", timezone="Europe/Oslo", price_per_kwh="0.25", currency="nok", prices_entity="sensor.price"
        )
        browser.find("#save .problem", "choose what measures the grid")
        for select, use in zip(browser.all("#candidates select"), ("grid", "-solar"), strict=True):
            Select(select).select_by_value(use)
        browser.submit("#save")

        def has_measured():
            home_assistant.set("sensor.p1", 0.42, "kW")
            heard.publish("emon/roof", '{"P1": -800}')
            return any(power["house"] == 1220 for power in heard.json("edged/home/power"))

        wait_for(has_measured, "the house")
        browser.find("nav a", "Appliances")
        daemon.stop()
    config = read_config(path)
    (tariff,) = config.billing.tariffs
    assert (str(config.home.timezone), config.billing.currency) == ("Europe/Oslo", "NOK")
    assert (tariff.price_per_kwh, tariff.prices_entity) == (0.25, "sensor.price")
    assert path.read_text().startswith("# Mine\n")


def test_a_port_is_opened_only_when_asked_and_its_clamps_can_be_chosen(tmp_path, asking):
    port = str(tmp_path / "port")
    with ScriptedNode(tmp_path / "port", lambda node: f"MSG:{node.seq},P1:-420,P2:75\r\n"):
        assert asking("setup") == {"given": [], "ports": [port], "candidates": [], "prices": [], "remarks": {}}
        asking("setup/port", {"port": port, "baud": 38400})
        assert [one["power_w"] for one in wait_for(lambda: asking("setup")["candidates"])] == [-420, 75]
        asking(
            "setup/save", {"picks": [{"link": "serial", "address": port, "clamp": 1, "use": "grid", "reversed": True}]}
        )
    written = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert (written["nodes"], written["channels"]) == (
        {"emontx": {"serial": port, "baud": 38400}},
        {"grid": ["-emontx.1"]},
    )


@pytest.mark.parametrize("password", ["a long-lived token", "no", "null", "#1: {x}\n- 'é'"])
def test_a_typed_password_is_saved_as_it_is_and_kept_from_other_users(tmp_path, asking, home_assistant, password):
    asking("setup/home_assistant", home_assistant.settings | {"password": password})
    asking("setup/save", {"picks": [GRID]})
    assert read_config(tmp_path / "config.yaml").home_assistant.secret() == password
    assert not (tmp_path / "config.yaml").stat().st_mode & 0o007


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("save", {"picks": [GRID]}, "needs a `home_assistant` section"),
        ("save", {"picks": [GRID], "timezone": "Mars"}, "^home.timezone: 'Mars' is no time zone"),
        ("save", {"picks": [GRID, GRID | {"use": "solar"}]}, "used twice"),
        ("port", {"port": "elsewhere"}, "not there"),
        ("mqtt", {"host": "mqtt://broker"}, "only a name or an address"),
        ("mqtt", {"host": "127.0.0.1", "password_file": "config.yaml"}, "password_file"),
    ],
)
def test_a_wrong_choice_is_explained_and_changes_nothing(tmp_path, asking, path, body, cause):
    before = (tmp_path / "config.yaml").read_text()
    with pytest.raises(InputError, match=cause):
        asking(f"setup/{path}", body)
    assert (tmp_path / "config.yaml").read_text() == before


def test_set_up_needs_the_page_s_password_feeds_the_watchdog_and_stops_cleanly(tmp_path):
    path, _ = unfinished(tmp_path, {"password": "correct horse"})
    web = read_unfinished(path).web
    with Running(path, WATCHDOG_USEC="200000") as daemon:
        with pytest.raises(InputError, match="password is needed"):
            Client(web.model_copy(update={"password": None})).ask("setup")
        assert Client(web).ask("setup")["candidates"] == []
        wait_for(lambda: daemon.heard("WATCHDOG=1") > 1)
        daemon.stop()


@pytest.mark.parametrize(("web", "stranger"), [({}, 403), ({"password": "correct horse"}, 401)])
def test_only_the_supervisor_comes_in_with_no_password_and_other_sites_still_change_nothing(tmp_path, web, stranger):
    def status(source, method, path, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", home.port, 60, (source, 0))
        connection.request(method, f"/api/{path}", json.dumps({}), {"Content-Type": "application/json"} | headers)
        return connection.getresponse().status

    own = {"Host": "homeassistant.local:8123", "Origin": "http://homeassistant.local:8123"}
    with site(tmp_path, web=web | {"ingress_from": ADDRESS}) as home:
        assert status(ADDRESS, "GET", "health", **own) == status(ADDRESS, "POST", "lesson/cancel", **own) == 200
        assert status("127.0.0.3", "GET", "health", **{"X-Forwarded-For": ADDRESS, "X-Ingress-Path": "/x"}) == stranger
        assert status(ADDRESS, "POST", "lesson/cancel", **own | {"Origin": "http://elsewhere.example"}) == 403
        assert status(ADDRESS, "POST", "lesson/cancel", **own | {"Sec-Fetch-Site": "same-site"}) == 403
        assert status(ADDRESS, "POST", "lesson/cancel", **own | {"Content-Type": "text/plain"}) == 415
        assert home.request("GET", "/").headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_check_lists_the_topics_that_it_hears_when_the_configured_one_is_silent(tmp_path, mosquitto):
    settings = write_settings(tmp_path, broker=mosquitto, nodes={"emontx": {"mqtt": "emon/emontx"}})
    client = mosquitto.listen("none").client
    with ScriptedNode(tmp_path / "port", lambda _: client.publish("emon/emontx4_17/P2", "420") and ""):
        result = CliRunner().invoke(main, ["check", "--config", str(settings), "--seconds", "1.5"])
    assert result.exit_code == 1
    assert "heard emon/emontx4_17, clamp 2 (420 W)" in result.output


def test_a_price_in_pence_is_refused_with_what_to_write(tmp_path, asking, home_assistant):
    asking("setup/home_assistant", home_assistant.settings)
    with pytest.raises(InputError, match=r"looks like pence.*write 0\.245"):
        asking("setup/save", {"picks": [GRID], "currency": "gbp", "price": {"price_per_kwh": 24.5}})
    asking("setup/save", {"picks": [GRID], "currency": "JPY", "price": {"price_per_kwh": 24.5}})
    assert read_config(tmp_path / "config.yaml").billing.currency == "JPY"


def test_a_broker_that_has_accepted_the_login_says_so_until_readings_arrive(asking, mosquitto):
    asking("setup/mqtt", {"host": mosquitto.host, "port": mosquitto.port})
    assert wait_for(lambda: asking("setup")["remarks"])["MQTT"].startswith("connected")
    sender = mosquitto.listen("nothing")
    wait_for(lambda: sender.publish("emon/tx", '{"P1": 5}') or asking("setup")["candidates"])
    assert not asking("setup")["remarks"]


def test_a_command_that_comes_before_the_set_up_says_so(tmp_path):
    result = CliRunner().invoke(main, ["status", "--config", str(unfinished(tmp_path)[0])])
    assert result.exit_code == 2
    assert "edged is not set up yet" in result.output
