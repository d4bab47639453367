import pytest

from edged.app.checkup.nodes import judge_channels, judge_node
from edged.io.sources.health import NodeHealth
from edged.meter.meter import Arrival
from edged.meter.settings import Channels


def heard(every_s=0.5, **values):
    return [Arrival("tx", n * every_s, values) for n in range(3)]


@pytest.mark.parametrize(
    ("channels", "watts", "expected"),
    [
        ({}, [400], []),
        ({}, [-400], [("reversed", "tx.1")]),
        ({"grid": "-tx.1"}, [-400], []),
        ({"grid": ["tx.1", "tx.2"]}, [900, -400], [("reversed", "tx.2")]),
        ({"solar": "tx.2"}, [-1500, 2000], []),
        ({"solar": "tx.2"}, [400, -8], []),
        ({"solar": "tx.2"}, [-1500, -2000], [("reversed", "tx.2")]),
        ({"solar": "tx.2"}, [-400, 0], [("reversed", "tx.1")]),
        ({"battery": "tx.2"}, [2400, -2000], []),
        ({"battery": "tx.2"}, [5, -400], [("reversed", "tx.2")]),
        ({"plugs": {"car": "tx.2"}}, [7400, -7000], [("reversed", "tx.2")]),
        ({"solar": "tx.2"}, [400], [("missing", "tx.2")]),
        ({"outdoor": "tx.3"}, [400], [("missing", "tx.3")]),
        ({}, [0], [("zero", "tx.1")]),
    ],
)
def test_clamps_are_judged_by_what_a_house_can_do(channels, watts, expected):
    readings = heard(**{f"p{n}_w": power_w for n, power_w in enumerate(watts, 1)})
    findings = judge_channels(Channels(**{"grid": "tx.1"} | channels), {"tx": readings})
    assert [(finding.kind, finding.subject) for finding in findings] == expected


def test_a_stock_rate_is_pointed_out():
    assert [f.kind for f in judge_channels(Channels(grid="tx.1"), {"tx": heard(9.8, p1_w=9)})] == ["slow"]
    assert next(judge_node(NodeHealth("tx"), heard(9.8, p1_w=9), False)).text == "a reading every 9.8 s"


@pytest.mark.parametrize(
    ("health", "readings", "kinds"),
    [
        ({"rejected": 1}, heard(v1_v=240.12, p1_w=9), ["rate"]),
        ({}, heard(v1_v=240.0, p1_w=9), ["rate", "no_adapter"]),
        ({}, heard(battery_v=4.4, s1_va=9), ["rate", "no_adapter"]),
        ({}, heard(ac=0, s1_va=9), ["rate", "no_adapter"]),
        ({"rejected": 5}, heard(p1_w=9), ["rate", "damaged"]),
        ({"rejected": 5}, [], ["damaged"]),
        ({"retained": 1}, [], ["retained"]),
        ({}, [], ["silent"]),
    ],
)
def test_nodes_are_judged_by_what_they_said(health, readings, kinds):
    assert [finding.kind for finding in judge_node(NodeHealth("tx", **health), readings, False)] == kinds


def test_a_quiet_smart_plug_is_no_problem():
    assert [finding.level for finding in judge_node(NodeHealth("plug"), [], may_be_quiet=True)] == ["note"]
