import numpy as np
import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.io.library import write_library
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from rigs.daemons import KETTLE_AND_TOASTER, at
from rigs.histories import write_recording
from rigs.pages import site
from rigs.programs import wait_for

MARKUP = """<img src=x onerror="document.title='broken'"></script>=1+1,#/"""
ENTITIES = "homeassistant/device/edged_flat7/config"


def found(id, power_w, suggestion=None):
    return Device.from_wattage(id, power_w).model_copy(
        update={"discovered": True, "suggestion": suggestion, "probability": 0.9}
    )


def test_an_owner_names_teaches_merges_and_forgets_and_mqtt_shows_each_change(browser, tmp_path, mosquitto):
    heard = mosquitto.listen()
    library = KETTLE_AND_TOASTER.with_devices([found("load_1", 1250, "microwave"), found("load_2", 400)])

    def entity(id):
        home.rig.step()
        return (heard.json(ENTITIES) or [{"components": {}}])[-1]["components"].get(f"{id}_power", {})

    def power_with(load_w):
        home.run(0, 0, 60)
        home.rig.feed([100 + load_w] * 24)
        told = wait_for(lambda: [p for p in heard.json("edged/flat7/power") if p["time"] > home.rig.now_s - 6], "power")
        home.run(0, 0, 60)
        return told[-1]

    with site(tmp_path, library, period_s=0.5, broker=mosquitto) as home:
        home.run(1250, 90, 60)
        browser.open(home.url, "#/unnamed")
        browser.find("[data-id=load_1] .rows", "1.5 min")
        browser.submit("[data-id=load_1] form")
        wait_for(lambda: entity("load_1").get("name") == "Microwave power", "the name")

        browser.click("nav a", "Teach")
        browser.submit(".switching", name="Iron")
        browser.find(".lesson")
        for prompt, words in (("on", "Switch on Iron now"), ("off", "Now switch it off")):
            wait_for(lambda: home.obey(3100) == prompt, prompt)  # noqa: B023
            browser.find(".lesson h1", words)
        wait_for(lambda: home.obey(3100) == "fitting", "the last round")
        browser.find(".lesson h1", "Iron is learnt")
        browser.click(".lesson button", "See it")
        wait_for(lambda: entity("iron").get("name") == "Iron power", "the new appliance")
        assert power_with(3100)["iron"] == pytest.approx(3100, rel=0.02)

        browser.click("nav a", "What is this?")
        browser.click("[data-id=load_2] button", "Part of another")
        browser.submit("dialog", into="toaster")
        wait_for(lambda: not entity("load_2") and home.rig.daemon.pipeline.library.merged, "the merge")
        merged = power_with(400)
        assert merged["toaster"] == pytest.approx(400, rel=0.02)
        assert "load_2" not in merged

        browser.click("nav a", "Appliances")
        browser.click(".tiles a", "Kettle")
        browser.click("header button", "Forget")
        browser.submit("dialog")
        wait_for(lambda: entity("kettle") == {"platform": "sensor"}, "the forgotten appliance's removal")
        assert "kettle" not in power_with(2000)
        browser.find(".card", "Bring back")
        assert not browser.errors()


def test_behind_its_password_every_screen_fits_a_phone_and_shows_a_name_as_text(browser, tmp_path):
    library = Library().with_devices([Device.from_wattage("kettle", 2000).model_copy(update={"name": MARKUP})])
    billing = {"currency": "GBP", "tariffs": [{"price_per_kwh": 0.3}]}
    other = tmp_path / "other.yaml"
    write_library(other, KETTLE_AND_TOASTER)
    with site(tmp_path, library, web={"password": "open sesame"}, billing=billing) as home:
        home.run(2000, 180)
        home.rig.feed([2100] * 5)
        browser.resize(360, 700, "dark")
        browser.driver.get(home.url)
        browser.submit("form", password="open sesame")
        browser.find(".hero", "2,100 W")
        assert all("401" in error for error in browser.errors())
        named = (
            "#/now",
            "#/timeline",
            "#/usage/day",
            "#/usage/month",
            "#/usage/year",
            "#/appliances",
            "#/appliances/kettle",
        )
        for screen in (*named, "#/bill", "#/savings", "#/more", "#/unnamed", "#/health", "#/teach"):
            browser.open(home.url, screen)
            assert (MARKUP in browser.find("main").text) == (screen in named), screen
            assert browser.driver.execute_script("return document.documentElement.scrollWidth") <= 360, screen
            assert not browser.all("main img")
        browser.submit(".importing", file=str(other))
        browser.submit("dialog", id="toaster")
        browser.find("h1", "Toaster")
        assert not browser.errors()
        other.write_text("#" * 350_000)
        browser.open(home.url, "#/teach")
        browser.submit(".importing", file=str(other))
        browser.find(".importing .problem", "limit of 300 kB")


def test_a_report_shows_the_same_views_from_one_file(browser, tmp_path):
    library = Library().with_devices([Device.from_wattage("kettle", 2000).model_copy(update={"name": MARKUP})])
    write_library(tmp_path / "library.yaml", library)
    rows = (f"{1772409610 + 10 * row},{100 + 2000 * (100 <= row % 360 < 118)}\n" for row in range(8640))
    (tmp_path / "day.csv").write_text("time,power_w\n" + "".join(rows))
    options = ["--out", tmp_path / "out", "--library", tmp_path / "library.yaml", "--report"]
    result = CliRunner().invoke(main, ["replay", *map(str, [tmp_path / "day.csv", *options])])
    assert result.exit_code == 0, result.output
    url = (tmp_path / "out/report.html").as_uri()
    browser.open(url)
    browser.find("h1", "March 2026")
    assert "2.40 kWh" in browser.find(".rows a", MARKUP).text
    browser.click(".switch a", "Day")
    browser.find("h1", "Monday")
    browser.click(".rows a", MARKUP)
    browser.find(".figures", "3 min")
    assert not browser.all("main button")
    for screen, words in (
        ("#/timeline", "2.40 kWh"),
        ("#/savings", "876 kWh"),
        ("#/bill", "No tariff"),
        ("#/unnamed", ""),
    ):
        browser.open(url, screen)
        browser.find("main", words)
    assert not browser.errors()


def test_an_owner_imports_a_recording_strikes_a_run_takes_that_back_and_retires_the_appliance(browser, tmp_path):
    time_s = at("2026-03-01T00:00") + np.arange(10, 86_401, 10)
    path = write_recording(tmp_path / "old.csv", time_s, 100 + 2000 * (np.arange(8640) % 4320 // 18 == 100))
    with site(tmp_path) as home:
        browser.open(home.url, "#/usage")
        browser.click("a", "Import history")
        browser.find("input[type=file]").send_keys(str(path))
        browser.click("form.uploading .primary")
        browser.find(".outcome", "Imported 2.6 kWh")
        browser.find(".rows", "old.csv")
        browser.open(home.url, "#/appliances/kettle")
        browser.click("button", "Not this")
        browser.submit("dialog")
        browser.click(".struck button", "Undo")
        wait_for(lambda: not home.library.corrections and not browser.all(".struck"))
        browser.click("button", "Retire")
        browser.submit("dialog")
        browser.find(".notice", "retired on 2026-03-02")
        browser.find(".splitting", "Sharing out past use")
    assert not [error for error in browser.errors() if "CONNECTION" not in error]


def test_feeds_that_do_not_say_what_they_are_can_be_named_without_choosing_them_again(browser, tmp_path):
    for name, power_w in (("12.csv", 300), ("13.csv", 1000)):
        rows = (f"{at('2026-03-01T10:00') + 10 * row:.0f},{power_w + row % 2}\n" for row in range(360))
        (tmp_path / name).write_text("".join(rows))
    with site(tmp_path) as home:
        browser.open(home.url, "#/history")
        browser.find("input[type=file]").send_keys(f"{tmp_path / '12.csv'}\n{tmp_path / '13.csv'}")
        browser.click("form.uploading .primary")
        browser.find(".outcome .notice", "--solar")
        browser.submit(".uploading", house="12.csv", solar="13.csv", totals="false", file_timezone="Mars")
        browser.find(".outcome .notice", "is no time zone")
        browser.submit(".uploading", file_timezone="UTC+1")
        browser.find(".outcome", "Imported 0.3 kWh")
        assert home.get("usage/day/2026-03-01")["total"]["supplies"]["export"] == pytest.approx(0.7, abs=0.01)
