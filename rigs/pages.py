"""A daemon on simulated time, with its page served on a free port of this machine."""

import http.client
import json
from contextlib import contextmanager
from typing import NamedTuple

from edged.app.daemon.page import Page
from edged.io.library import read_library
from rigs.daemons import KETTLE_AND_TOASTER, Rig, write_settings
from rigs.programs import free_port

BASE_W = 100


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Site:
    def __init__(self, rig, page):
        self.rig, self.page, self.port = rig, page, rig.config.web.port
        self.url = f"http://127.0.0.1:{self.port}/"

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {"Content-Type": "application/json"} | {
            name.replace("_", "-"): text for name, text in headers.items()
        }
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        answer = connection.getresponse()
        text = answer.read().decode()
        connection.close()
        return Answer(answer.status, answer.headers, text)

    def get(self, path):
        answer = self.request("GET", f"/api/{path}")
        assert answer.status == 200, answer.text
        return answer.json

    def post(self, path, **body):
        """The daemon has taken up the change by the time this returns."""
        answer = self.request("POST", f"/api/{path}", body)
        assert answer.status == 200, answer.text
        self.rig.step()
        self.rig.step()
        return answer.json

    def run(self, power_w, seconds, rest_s=600):
        """One run of a load and a rest, settled and saved."""
        on, off = (round(length_s / self.rig.period_s) for length_s in (seconds, rest_s))
        self.rig.feed([BASE_W + power_w] * on + [BASE_W] * off, per_step=200)
        self.rig.daemon.settle()

    def obey(self, power_w):
        """Switch a load for a second as the lesson asks, and say what it asks next."""
        on = self.page.teacher.state()["prompt"] in ("on", "hold")
        self.rig.feed([BASE_W + power_w * on] * max(round(1 / self.rig.period_s), 1))
        return self.page.teacher.state()["prompt"]

    @property
    def library(self):
        return read_library(self.rig.config.library_path)


@contextmanager
def site(folder, library=KETTLE_AND_TOASTER, period_s=10.0, start_s=None, web=None, warm=True, **sections):
    settings = write_settings(folder, library, web={"port": free_port()} | (web or {}), **sections)
    with Rig(settings, start_s, period_s) as rig, Page(rig.daemon) as page:
        assert page.served
        rig.feed([BASE_W] * 30 * warm)
        yield Site(rig, page)
