"""What the image and the add-on make at their start. `benchmarks.installs` runs them whole."""

import json
import re
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from edged.app.config import read_unfinished
from edged.app.container import addon, health, image
from edged.app.web.settings import PORT
from edged.base.errors import InputError
from rigs.daemons import Running, write_settings
from rigs.mock_supervisor import TOKEN, MockSupervisor

PROJECT = Path(__file__).parents[3]


def test_the_image_s_page_always_has_a_password_which_is_never_printed(tmp_path, capsys):
    def password_after(given):
        image.prepare(tmp_path / "config.yaml", given)
        return read_unfinished(tmp_path / "config.yaml").web.checked_secret()

    made = password_after(None)
    assert password_after(None) == made
    assert made not in capsys.readouterr().err
    assert password_after("my own, #1") == password_after(None) == "my own, #1"
    with pytest.raises(InputError, match="at least 8"):
        password_after("short")


def test_the_add_on_finds_a_broker_that_comes_later_and_follows_its_password(tmp_path):
    paths = addon.AddonPaths(tmp_path / "config.yaml", tmp_path / "state", tmp_path / "secrets")
    with MockSupervisor() as supervisor:
        addon.prepare(paths, supervisor.url, TOKEN)
        assert read_unfinished(paths.settings).mqtt is None
        for password in ("first", "second"):
            supervisor.broker = SimpleNamespace(host="core-mosquitto", port=1883, login=("addons", password))
            addon.prepare(paths, supervisor.url, TOKEN)
            settings = read_unfinished(paths.settings)
            assert (settings.mqtt.host, settings.mqtt.secret()) == ("core-mosquitto", password)
    assert (settings.home_assistant.secret(), str(settings.web.ingress_from)) == (TOKEN, "172.30.32.2")
    assert not re.search(f"second|{TOKEN}", paths.settings.read_text())


def test_a_daemon_is_healthy_with_its_node_missing_and_not_when_it_is_stuck_or_gone(tmp_path, monkeypatch):
    with Running(settings := write_settings(tmp_path)):
        assert health.trouble(settings) is None
        monkeypatch.setattr(health, "STUCK_S", -1)
        assert "saved nothing" in health.trouble(settings)
    assert "not running" in health.trouble(settings)
    settings.write_text("nodes: [half typed")
    assert health.trouble(settings) is None


def test_the_add_on_s_description_agrees_with_the_project_and_asks_for_no_more_than_it_uses():
    described = json.loads((PROJECT / "config.json").read_text())
    assert described["version"] == tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["version"]
    assert described["ingress_port"] == PORT
    assert {key for key, value in described.items() if value is True} == {"homeassistant_api", "uart", "ingress"}
    assert described["map"] == [{"type": "addon_config", "read_only": False}]  # which is mounted at /config
    assert not {"ports", "privileged", "image", "backup_exclude"} & described.keys()
