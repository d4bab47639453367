import json
from pathlib import Path

from rigs.daemons import Rig, at, write_settings

DASHBOARD = Path(__file__).parents[3] / "grafana/dashboard.json"


def test_every_query_of_the_dashboard_finds_what_the_daemon_writes(tmp_path, influxd):
    settings = write_settings(tmp_path, database=influxd, billing={"tariffs": [{"price_per_kwh": 0.25}]})
    with Rig(settings, at("2026-01-31T23:40")) as rig:
        rig.feed([100] * 20 + [2100] * 20 + [100] * 100, per_step=20)
        rig.stop()
    dashboard = json.loads(DASHBOARD.read_text())
    (home,) = influxd.query(dashboard["templating"]["list"][1]["query"])
    variables = {
        "$home": home["value"],
        "$timeFilter": "time > '2025-12-31T00:00:00Z' AND time < '2026-02-02T00:00:00Z'",
        "$__interval": "1d",
    }
    queries = [target["query"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(queries) > 10
    for query in queries:
        for name, value in variables.items():
            query = query.replace(name, value)
        assert [row for row in influxd.query(query) if None not in row.values()], query
