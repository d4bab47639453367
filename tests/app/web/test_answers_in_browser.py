"""The timeline, the bill and the savings, as an owner uses them."""

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from edged.app.history.recompute import recompute
from edged.app.teaching.marking import Marking
from edged.app.web.uploads import Progress
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from rigs.daemons import at
from rigs.pages import site
from rigs.programs import wait_for

DAY = int(at("2026-03-09T00:00")), int(at("2026-03-10T00:00"))


def shown_after(browser, act):
    """The start and the length of the time that the timeline then shows."""
    before = browser.driver.current_url
    act()
    wait_for(lambda: browser.driver.current_url != before, "the timeline to move")
    start_s, end_s = map(int, browser.driver.current_url.split("/")[-2:])
    return start_s, end_s - start_s


def test_the_timeline_moves_by_keyboard_mouse_and_touch(browser, plain):
    browser.open(plain.url, "#/timeline/{}/{}".format(*DAY))
    assert "2.00 kWh" in browser.find(".rows a", "Dishwasher").text
    browser.find(".card header", "9.50 kWh")
    chart = browser.find(".movable")
    assert shown_after(browser, lambda: chart.send_keys(Keys.LEFT)) == (DAY[0] - 17_280, 86_400)
    start_s, length_s = shown_after(browser, lambda: chart.send_keys("+"))
    assert length_s == 57_600
    drag = ActionChains(browser.driver, 0).drag_and_drop_by_offset(chart, 200, 0)
    assert shown_after(browser, drag.perform)[0] == pytest.approx(
        start_s - 57_600 * 200 / (chart.size["width"] - 54), abs=99
    )
    wheel = ActionChains(browser.driver).scroll_from_origin(ScrollOrigin.from_element(chart), 0, -200)
    assert shown_after(browser, wheel.perform)[1] < 50_000
    assert shown_after(browser, lambda: browser.click(".switch button", "Hour"))[1] == 3600
    browser.resize(390, 800)
    y = chart.rect["y"] + 100
    pinch = [[(200 - apart, y), (200 + apart, y)] for apart in (40, 60, 80)]
    assert shown_after(browser, lambda: browser.touch(*pinch))[1] == pytest.approx(1800, rel=0.05)
    assert not browser.errors()


def test_the_bill_the_savings_and_always_on_show_their_sums(browser, plain):
    browser.open(plain.url, "#/bill")
    for words in ("10.0 kWh × £0.10", "85.0 kWh × £0.30", "£31.50", "Likely between", "£6.40 more"):  # noqa: RUF001
        assert words in browser.text()
    browser.find("[aria-label=Earlier]").send_keys(Keys.ENTER)
    browser.find("main[data-screen='#/bill/2026-02-01']", "The bill")
    browser.click("nav a", "Savings")
    assert "£146.00" in browser.find(".saving", "Start Dishwasher at 02:00").text
    browser.submit(".offer", price_per_kwh="0.2")
    typed, listed = (browser.find(".rows > :not(.saving)", name).text for name in ("That tariff", "Flat"))
    assert typed.removeprefix("That tariff") == listed.removeprefix("Flat")
    browser.click(".saving", "Always-on rose on")
    browser.find(".figures", "150 W")
    browser.open(plain.url, "#/appliances/dishwasher")
    assert "£219.00" in browser.text(".figures")
    assert "60 min · 2,000 W · £0.60" in browser.text(".runs")
    assert not browser.errors()


def test_in_cost_the_list_goes_by_cost(browser, plain):
    browser.open(plain.url, "#/usage/day/2025-06-01")
    assert [row.text.split("\n")[1] for row in browser.all(".ranking a")] == ["34%", "28%", "21%", "17%"]
    browser.click(".switch button", "Cost")
    browser.find("h2", "Cost by appliance")
    assert "0.64" in browser.text(".ranking")
    shares = [row.text.split("\n")[1] for row in browser.all(".ranking a")]
    assert shares == [f"{cost / 2.01:.0%}" for cost in (0.64, 0.6, 0.45, 0.32)]


def test_on_a_phone_nothing_is_covered_hidden_or_too_wide(browser, plain):
    browser.resize(360, 700)
    browser.open(plain.url, "#/usage/day/2026-03-09")
    chart = browser.find(".chart")
    browser.driver.execute_script("arguments[0].scrollIntoView()", chart)
    browser.touch([(200, 100)])
    assert browser.find(".tip", "Fridge").rect["y"] >= chart.rect["y"] + chart.rect["height"] - 1
    wait_for(lambda: not browser.text(".tip"), "the tip to go")
    browser.find("[aria-label=Earlier]").send_keys(Keys.ENTER)
    browser.find("h1", "Sunday")
    assert browser.driver.switch_to.active_element.get_attribute("aria-label") == "Earlier"
    broken_words = """return [...document.querySelectorAll(".ranking .grow")].filter((name) => {
        const range = new Range(); range.selectNodeContents(name);
        return range.getClientRects().length > name.textContent.split(" ").length; }).length"""
    for screen in ("timeline", "usage/month", "bill", "savings", "unnamed", "health", "more", "appliances/dishwasher"):
        browser.open(plain.url, f"#/{screen}")
        browser.driver.execute_script("document.documentElement.style.fontSize = '150%'")
        assert browser.driver.execute_script("return document.documentElement.scrollWidth") <= 360, screen
        assert not browser.driver.execute_script(broken_words), screen
    assert "2.00 kWh" in browser.find(".runs > *").text


def test_an_owner_drags_over_a_block_and_the_past_is_split_anew(browser, tmp_path):
    start_s = at("2026-03-02T00:00")
    with site(tmp_path, Library(), start_s=start_s - 300) as home:
        frame = np.arange(6 * 1440)
        home.rig.feed(100 + 2400 * (frame % 1440 // 120 == 6), per_step=720)  # 20 minutes from 02:00, 06:00, ...
        home.run(0, 0)
        browser.open(home.url, "#/unnamed")
        browser.find(".episode", "6 like it used 4.80 kWh")
        browser.open(home.url, f"#/timeline/{start_s + 5 * 3600:.0f}/{start_s + 7.5 * 3600:.0f}")
        browser.click("button", "Mark a run")
        chart = browser.find(".movable")
        width = chart.size["width"] - 54
        drag = ActionChains(browser.driver, 0).move_to_element_with_offset(chart, 27 - 0.12 * width, 0)
        drag.click_and_hold().move_by_offset(round(0.17 * width), 0).release().perform()
        browser.submit("dialog", name="Big oven")
        browser.find(".notice", "Big oven is learnt")
        home.rig.step()
        home.rig.step()
        recompute(home.rig.config.household)
        assert home.get("usage/day/2026-03-02")["total"]["kwh"]["big_oven"] == pytest.approx(4.8, rel=0.03)
        assert "0.80 kWh" in browser.find(".rows a", "Big oven").text
        browser.click(".notice button", "Undo")
        wait_for(lambda: not home.library.devices, "the undoing")


def test_now_tells_of_an_import_and_then_shows_the_found_loads_as_what_they_seem_to_be(browser, tmp_path):
    def found(id, suggestion, probability):
        labels = {"discovered": True, "suggestion": suggestion, "probability": probability}
        return Device.from_wattage(id, 1000).model_copy(update=labels)

    guesses = [("kettle", 0.9), ("fridge", 0.9), ("fridge", 0.8), ("oven", 0.4)]
    library = Library().with_devices(found(f"load_{number}", *guess) for number, guess in enumerate(guesses, 1))
    with site(tmp_path, library) as home:
        home.page.uploads.progress = Progress("working")
        browser.open(home.url, "#/now")
        browser.find(".notice", "Importing history")
        home.page.uploads.progress = Progress("done")
        browser.click("a.notice", "4 new loads")
        browser.submit("[data-id=load_2] form", name="Freezer")
        browser.find("#toast", "Named Freezer")
        browser.open(home.url, "#/appliances")
        assert {tile.text for tile in browser.all(".tiles h2")} >= {"Kettle?", "Freezer", "Fridge?", "Load 4"}
    assert not browser.errors()


def test_the_notice_of_a_mark_that_failed_can_be_dismissed(browser, tmp_path):
    with site(tmp_path) as home:
        home.page.marker.marking = Marking("failed", "Oven", remark="no run could be made out")
        browser.open(home.url, "#/usage")
        browser.click(".notice button", "Dismiss")
        wait_for(lambda: not browser.all(".splitting .notice"), "the notice to go")
