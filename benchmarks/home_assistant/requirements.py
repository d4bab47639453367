"""Run by Home Assistant's own Python: prints pip's arguments for what its integrations need, to start it offline."""

import json
from pathlib import Path

import homeassistant
from homeassistant import bootstrap

ROOT = Path(homeassistant.__file__).parent

waiting = {*bootstrap.DEFAULT_INTEGRATIONS, "mqtt", "recorder", "energy", "api", "history", "config", "hassio"}
seen, requirements = set(), set()
while waiting:
    seen.add(name := waiting.pop())
    manifest = json.loads((ROOT / "components" / name / "manifest.json").read_text())
    requirements.update(manifest.get("requirements", ()))
    waiting |= set(manifest.get("dependencies", ())) - seen
print("--constraint", ROOT / "package_constraints.txt", *sorted(requirements))
