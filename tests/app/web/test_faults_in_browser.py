"""What the page says when something is wrong, has only begun, or has changed behind it."""

import signal
import threading

import pytest

from edged.app.config import read_config
from edged.app.daemon.page import Page
from edged.app.web.client import Client
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from rigs.daemons import KETTLE_AND_TOASTER, Running, at, write_settings
from rigs.pages import site
from rigs.programs import free_port, wait_for


def test_the_first_minutes_of_a_slow_node_are_told_truly_and_its_watts_come_at_once(browser, tmp_path):
    with site(tmp_path, Library(), start_s=at("2026-03-02T14:12"), warm=False) as home:
        browser.open(home.url, "#/now")
        browser.find(".status", "Waiting for the first reading")
        for _ in range(2):
            home.rig.feed([2300])
            assert home.get("now")["input"] in ("starting", "live")
        home.rig.feed([2300] * 6 + [2800])
        assert home.get("now")["measured"]["house_w"] == 2800
        browser.find(".hero", "2,800 W")
        assert "Always on" not in browser.text()
        browser.find(".notice", "This is the first day")
        browser.open(home.url, "#/usage")
        browser.find(".figures", "with no gaps")
        for screen in ("timeline", "bill", "savings", "unnamed", "appliances", "appliances/always_on"):
            browser.open(home.url, f"#/{screen}")
        browser.open(home.url, "#/teach")
        browser.find(".card", "About 4 minutes")
        assert not browser.errors()


def test_a_node_and_a_plug_over_mqtt_show_live_and_a_suspended_daemon_does_not(browser, tmp_path, mosquitto):
    nodes = {"emontx": {"mqtt": "emon/emontx"}, "plug": {"mqtt": "zigbee2mqtt/washer"}}
    channels = {"plugs": {"washer": "plug.1"}}
    settings = write_settings(tmp_path, broker=mosquitto, nodes=nodes, channels=channels, settle_s=0)
    publisher, stopping, washer_w = mosquitto.listen("none"), threading.Event(), [0]

    def publish():
        while not stopping.wait(0.25):
            publisher.publish("zigbee2mqtt/washer", f'{{"power": {washer_w[0]}}}')
            publisher.publish("emon/emontx", f'{{"power1": {150 + washer_w[0]}}}')

    web, thread = read_config(settings).web, threading.Thread(target=publish)
    with Running(settings) as daemon:
        thread.start()
        try:
            browser.open(f"{web.url}/", "#/now")
            browser.find(".hero", "150 W")
            washer_w[0] = 1900
            assert "1,900 W" in browser.find(".rows a", "Washing machine").text
            wait_for(lambda: Client(web).ask("appliance/washer")["runs"], "its run to be saved")
            browser.open(f"{web.url}/", "#/appliances/washer")
            browser.find(".runs", "running")
            browser.click("button", "Rename")
            browser.submit("dialog", name="Bosch")
            browser.find("h1", "Bosch")
            browser.open(f"{web.url}/", "#/now")
            browser.find(".status", "Live")
            daemon.process.send_signal(signal.SIGSTOP)
            browser.find(".notice", "edged does not answer")
            assert "Live" not in browser.text()
        finally:
            stopping.set()
            thread.join()


def test_health_follows_a_node_that_stops_and_gives_a_remedy_for_the_database(browser, tmp_path):
    with site(tmp_path, period_s=0.5, influxdb={"url": f"http://127.0.0.1:{free_port()}"}) as home:
        home.rig.deliver()
        home.rig.idle(6)
        browser.open(home.url, "#/health")
        assert "has sent no reading for 6 s" in browser.text()
        assert "Start InfluxDB" in browser.text()
        assert "Errno" not in browser.text() and "readings a second" not in browser.text()


def test_a_lesson_tells_of_a_lost_node_and_of_a_restart(browser, tmp_path):
    with site(tmp_path, period_s=0.5) as home:
        home.post("lesson/begin", name="Iron")
        wait_for(lambda: home.obey(1200) == "hold", "the switch")
        browser.open(home.url, "#/teach")
        home.rig.idle(20)
        browser.find(".lesson h1", "No readings are arriving")
        assert "restarted during the lesson" in Page(home.rig.daemon).teacher.state()["remark"]
        home.rig.idle(200)
        browser.find(".lesson", "The readings stopped")
        browser.click(".lesson button", "Back")
        browser.find(".switching")
        assert Page(home.rig.daemon).teacher.state()["prompt"] is None


def test_teaching_again_asks_before_it_takes_an_unlike_load_and_can_be_undone(browser, tmp_path):
    with site(tmp_path, period_s=0.5) as home:
        home.post("lesson/begin", name="kettle", again=True)
        wait_for(lambda: home.obey(60) == "fitting", "the last round")
        browser.open(home.url, "#/teach")
        browser.find(".lesson", "drew 2,000 W, and what you switched draws 60 W")
        assert home.library.devices == KETTLE_AND_TOASTER.devices
        browser.click(".lesson button", "Yes, replace it")
        browser.find(".lesson h1", "Kettle is learnt")
        assert home.library.devices != KETTLE_AND_TOASTER.devices
        browser.click(".lesson button", "Undo")
        wait_for(lambda: home.library.devices == KETTLE_AND_TOASTER.devices, "the undoing")


def test_the_latest_run_is_listed_before_it_settles_and_what_was_told_apart_stays_so(browser, tmp_path, monkeypatch):
    with site(tmp_path) as home:
        home.run(2100, 180)
        monkeypatch.setattr(home.rig.daemon, "commit", lambda **_: None)  # however soon the bank is sure
        home.rig.feed([2100] * 18 + [100] * 12)
        browser.open(home.url, "#/appliances/kettle")
        latest, earlier = (row.text for row in browser.all(".runs > *"))
        assert "not settled yet" in latest and "Not this" not in latest and "Not this" in earlier
        browser.click("button", "Not this")
        browser.submit("dialog", was="toaster")
        browser.find(".struck")
        assert "merge them" not in browser.text()
        browser.open(home.url, "#/appliances/toaster")
        assert "merge them" not in browser.text() and "Merged into it" not in browser.text()


def test_typing_survives_a_stale_name_is_refused_back_closes_a_dialog_and_an_edit_is_undone(browser, tmp_path):
    loads = [Device.from_wattage(f"load_{n}", 300 * n).model_copy(update={"discovered": True}) for n in (1, 2, 3)]
    with site(tmp_path, Library().with_devices(loads)) as home:
        browser.open(home.url, "#/now")
        browser.click("nav a", "What is this?")
        browser.find("[data-id=load_2] input").send_keys("Pond pump")
        browser.submit("[data-id=load_1] form", name="Lamp")
        wait_for(lambda: not browser.all("[data-id=load_1]"), "the card to go")
        assert browser.find("[data-id=load_2] input").get_attribute("value") == "Pond pump"
        browser.click("#toast button", "Undo")
        browser.find("[data-id=load_1]")
        home.post("rename", id="load_2", name="Heater")
        browser.submit("[data-id=load_2] form")
        browser.find("[data-id=load_2] .problem", "has been named Heater meanwhile")
        browser.submit("[data-id=load_3] form", name="always-on")
        browser.find("[data-id=load_3] .problem", "choose another name")
        browser.click("[data-id=load_3] button", "Forget")
        browser.find("dialog")
        browser.driver.back()
        wait_for(lambda: not browser.all("dialog"), "the dialog to close")


def test_signing_in_outlasts_a_restart_and_signing_out_ends_it(browser, tmp_path):
    web = {"password": "open sesame", "port": free_port()}
    with site(tmp_path, web=web) as home:
        browser.driver.get(f"{home.url}#/teach")
        browser.submit(".login", password="open sesame")
        browser.find("h1", "Teach")
    with site(tmp_path, web=web, start_s=at("2026-03-02T13:00")) as home:
        browser.submit(".stating", name="Rail", power_w="400")
        browser.find("h1", "Rail")
        (cookie,) = (one for one in browser.driver.get_cookies() if one["name"] == f"edged_{home.port}")
        browser.click("nav button", "Sign out")
        browser.submit(".login", password="open sesame")
        browser.click("button", "Rename")
        assert home.request("GET", "/api/home", Cookie=f"{cookie['name']}={cookie['value']}").status == 401
        browser.driver.delete_all_cookies()
        browser.find(".login")


def test_usage_refreshes_by_itself_and_marks_what_is_estimated(browser, tmp_path):
    with site(tmp_path) as home:
        hurry = "const wait = setTimeout; setTimeout = (work, ms) => wait(work, ms / 20)"
        browser.open(home.url, "#/health")
        browser.driver.execute_script(hurry)
        browser.open(home.url, "#/usage")
        home.rig.counts = True
        home.run(0, 0, 60)
        home.rig.stop()
        home.rig.feed([1000] * 360)
        home.rig.start()
        home.run(0, 0, 60)
        estimated_kwh = home.get("usage/day/2026-03-02")["total"]["estimated_import_kwh"]
        assert estimated_kwh == pytest.approx(1, rel=0.02)
        browser.find("small", f"{estimated_kwh:.2f} kWh of the import")
        browser.find(".figures", "≈")
