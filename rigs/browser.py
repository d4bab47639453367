"""Debian's Chromium, headless, which reaches nothing but what it is sent to on this machine."""

import os
from contextlib import contextmanager, suppress
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import ElementClickInterceptedException, StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from rigs.programs import TOOLS, program, wait_for

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--lang=en-GB",
]
FONTS = """<fontconfig>
<dir>/usr/share/fonts</dir><dir>{tools}/root/usr/share/fonts</dir><cachedir>{tools}/fonts</cachedir>
</fontconfig>"""


class Browser:
    """Every lookup waits for its element, since the page draws itself after it has loaded."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, url, screen=""):
        self.driver.get(f"{url}{screen}")
        self.find(f"main[data-screen='{screen}']")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector, text=""):
        def found():
            with suppress(StaleElementReferenceException):
                return next((element for element in self.all(selector) if text in element.text), None)

        return wait_for(found, f"{selector} with {text!r}")

    def click(self, selector, text=""):
        def clicked():
            with suppress(StaleElementReferenceException, ElementClickInterceptedException):
                element = self.find(selector, text)
                self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
                return element.click() or True

        wait_for(clicked, f"a click on {selector}")

    def submit(self, form, **fields):
        for name, value in fields.items():
            field = self.find(f"{form} [name={name}]")
            if field.tag_name == "select":
                Select(field).select_by_value(value)
            else:
                field.clear()
                field.send_keys(value)
        self.click(f"{form} .primary")

    def resize(self, width, height, scheme="light", scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": width < 500}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def text(self, selector="main"):
        return self.driver.execute_script("return document.querySelector(arguments[0]).innerText", selector)

    def touch(self, *steps):
        """Each step has the fingers' places in the viewport. They are lifted after the last."""
        for kind, fingers in zip(
            ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"], [*steps, []], strict=True
        ):
            points = [{"x": x, "y": y, "id": id} for id, (x, y) in enumerate(fingers)]
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]


@contextmanager
def chromium(folder):
    options, environment = webdriver.ChromeOptions(), dict(os.environ)
    unpacked = Path(program("chromium")).is_relative_to(TOOLS)
    if unpacked:  # Debian's launcher knows only the installed place, and fonts may have been unpacked too
        options.binary_location = str(TOOLS / "root/usr/lib/chromium/chromium")
        (folder / "fonts.conf").write_text(FONTS.format(tools=TOOLS))
        environment["FONTCONFIG_FILE"] = str(folder / "fonts.conf")
    else:
        options.binary_location = program("chromium")
    # Its sandbox refuses root, and needs a helper that only an installation can give its rights.
    for flag in [*FLAGS, f"--user-data-dir={folder / 'profile'}", *["--no-sandbox"] * (unpacked or not os.geteuid())]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"), env=environment)) as driver:
        yield Browser(driver)
