"""A real Home Assistant, from its first start to an owner who is logged in."""

import json
import shutil
import sqlite3
import subprocess
import urllib.parse
import urllib.request
from contextlib import closing, suppress
from pathlib import Path

from edged.base.errors import InputError
from edged.io.sources.home_assistant.session import logged_in
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from rigs.programs import wait_for

URL = "http://127.0.0.1:8123"
BLUEPRINT = Path(__file__).parents[2] / "blueprints/appliance_finished.yaml"
CONFIGURATION = """
homeassistant: {time_zone: UTC, currency: GBP, country: GB}
http: {server_host: 127.0.0.1}
api:
config:
recorder: {commit_interval: 1}
history:
energy:
automation:
  - use_blueprint: {path: edged/appliance_finished.yaml, input: {finished: event.edged_flat7_washing_machine_finished}}
"""


class Hass:
    def __init__(self, environment, folder):
        self._command, self.folder, self.token = [environment / "bin/hass", "-c", folder, "--skip-pip"], folder, None
        (blueprints := folder / "blueprints/automation/edged").mkdir(parents=True)
        shutil.copy(BLUEPRINT, blueprints)
        (folder / "configuration.yaml").write_text(CONFIGURATION)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with (self.folder / "output").open("ab") as output:
            self._process = subprocess.Popen(self._command, stdout=output, stderr=output)
        if not self.token:
            self._onboard()
        wait_for(lambda: self._tried(lambda: self.ask("get_config")["state"] == "RUNNING"), "Home Assistant", 300)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    @property
    def settings(self):
        return {"url": URL, "password": self.token}

    def ask(self, command, **arguments):
        with logged_in(HomeAssistantSettings(**self.settings)) as session:
            return session.ask(command, **arguments)

    def post(self, path, body):
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self.token}"}
        return self._open(urllib.request.Request(URL + path, json.dumps(body).encode(), headers))

    def states(self):
        return {state["entity_id"]: state for state in self.ask("get_states")}

    def state(self, entity):
        return self.states().get(entity, {}).get("state")

    def join(self, broker):
        flow = self.post("/api/config/config_entries/flow", {"handler": "mqtt"})
        fields = {"broker": broker.host, "port": broker.port}
        if sections := [field["name"] for field in flow["data_schema"] if field.get("type") == "expandable"]:
            fields |= {name: {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"} for name in sections}
        made = self.post(f"/api/config/config_entries/flow/{flow['flow_id']}", fields)
        assert made["type"] == "create_entry", made

    def rows(self, prefix):
        """That the recorder has written, by entity."""
        query = """SELECT meta.entity_id, count(*) FROM states JOIN states_meta AS meta USING (metadata_id)
                   WHERE meta.entity_id LIKE ? GROUP BY 1"""
        with closing(sqlite3.connect(f"file:{self.folder}/home-assistant_v2.db?mode=ro", uri=True)) as db:
            return dict(db.execute(query, [f"%.{prefix}%"]))

    def _onboard(self):
        owner = {
            "client_id": f"{URL}/",
            "name": "Owner",
            "username": "owner",
            "password": "a password",
            "language": "en",
        }
        code = wait_for(lambda: self._tried(lambda: self.post("/api/onboarding/users", owner)), "onboarding", 300)
        grant = {"grant_type": "authorization_code", "code": code["auth_code"], "client_id": owner["client_id"]}
        self.token = self._open(urllib.request.Request(f"{URL}/auth/token", urllib.parse.urlencode(grant).encode()))[
            "access_token"
        ]
        self.token = self.ask("auth/long_lived_access_token", client_name="edged", lifespan=1)
        self.ask("http/config/promote")  # or the address of the YAML is dropped after five minutes

    def _open(self, request):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
            return json.load(answer)

    def _tried(self, attempt):
        assert self._process.poll() is None, (self.folder / "output").read_text()
        with suppress(OSError, InputError):
            return attempt()
