"""Each start of the add-on: the Supervisor says how to reach Home Assistant and the broker."""

import grp
import os
import pwd
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import click
import yaml
from pydantic import BaseModel, ValidationError

from edged.app.config import keys_in
from edged.app.container.image import write_private
from edged.io.sources.ports import find_ports

SUPERVISOR, SUPERVISOR_ADDRESS = "http://supervisor", "172.30.32.2"
SETTINGS = Path("/config/config.yaml")
USER = "edged"
HOST_DIALOUT = 18  # the group of a port on Home Assistant OS, for one that is plugged in later
ANSWER_S = 10.0
STARTER = """\
# Settings for edged. The page adds the nodes; docs/reference/configuration.md has every key.
# Restart the add-on after a change.
state_dir: {state}
web:
  host: 0.0.0.0
  ingress_from: {address}
home_assistant:
  url: {supervisor}/core
  password_file: {secrets}/supervisor.token
"""


@dataclass(frozen=True, slots=True)
class AddonPaths:
    settings: Path = SETTINGS  # where the owner's editor can reach it
    state: Path = Path("/data")
    secrets: Path = Path("/run/edged")  # they may change at any start, and belong in no backup


class _Broker(BaseModel):
    host: str
    port: int
    ssl: bool = False
    username: str | None = None
    password: str | None = None


class _Answer(BaseModel):
    data: _Broker


def prepare(paths: AddonPaths, supervisor: str, token: str) -> None:
    """A section that the settings have is the owner's, and stays as it is."""
    paths.secrets.mkdir(0o700, exist_ok=True)
    write_private(paths.secrets / "supervisor.token", token)
    if not paths.settings.exists():
        filled = {"state": paths.state, "secrets": paths.secrets, "supervisor": supervisor}
        write_private(paths.settings, STARTER.format(address=SUPERVISOR_ADDRESS, **filled))
    broker, password_file = _broker_of(supervisor, token), paths.secrets / "mqtt.password"
    write_private(password_file, (broker and broker.password) or "")  # the settings may name it, broker or not
    if "mqtt" in keys_in(paths.settings):
        return
    if not broker:
        click.echo(
            "No MQTT broker was found. To see edged in Home Assistant, install the Mosquitto add-on and restart edged",
            err=True,
        )
        return
    section: dict[str, object] = {"host": broker.host, "port": broker.port, "tls": broker.ssl}
    section |= {"username": broker.username, "password_file": str(password_file)} if broker.username else {}
    with paths.settings.open("a", encoding="utf-8") as file:
        file.write(f"\n{yaml.safe_dump({'mqtt': section}, sort_keys=False)}")


def give_up_root(paths: AddonPaths) -> None:
    """The Supervisor makes an add-on's folders as root, and a restored backup is root's too."""
    user = pwd.getpwnam(USER)
    for folder in (paths.settings.parent, paths.state, paths.secrets):
        for path in (folder, *folder.rglob("*")):
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    port_groups = {Path(port).stat().st_gid for port in find_ports()} - {0}
    os.setgroups(sorted({HOST_DIALOUT, grp.getgrnam("dialout").gr_gid, *port_groups}))
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.environ["HOME"] = user.pw_dir


def _broker_of(supervisor: str, token: str) -> _Broker | None:
    request = Request(f"{supervisor}/services/mqtt", headers={"Authorization": f"Bearer {token}"})
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=ANSWER_S) as answer:
            return _Answer.model_validate_json(answer.read()).data
    except (OSError, ValidationError):  # it answers 400 while no add-on provides one
        return None
