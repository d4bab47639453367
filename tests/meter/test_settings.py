import pytest

from edged.app.config import read_config
from edged.base.errors import InputError


def read(tmp_path, nodes="{tx: {serial: /dev/ttyUSB0}}", channels="{grid: [tx.1]}"):
    path = tmp_path / "config.yaml"
    path.write_text(
        f"home: {{id: a, timezone: UTC}}\nmqtt: {{host: localhost}}\nnodes: {nodes}\nchannels: {channels}\n"
    )
    return read_config(path)


def test_a_channel_may_be_alone_reversed_or_scaled(tmp_path):
    channels = read(tmp_path, channels="{grid: tx, solar: [-tx.2, {clamp: tx.3, scale: 2}]}").channels
    assert [(c.number, c.scale) for c in channels.supplies] == [(1, 1), (2, -1), (3, 2)]


def test_radio_nodes_share_a_port_and_may_have_a_layout_of_their_own(tmp_path):
    nodes = "{tx: {serial: p, radio_id: 15}, shed: {serial: p, radio_id: 30, columns: [P1, E1], codes: [h, l]}}"
    assert read(tmp_path, nodes).nodes["shed"].layouts.radio[30].payload_bytes == 6


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("{tx: {}}", "either `serial` or `mqtt`"),
        ("{tx: {serial: p, mqtt: t}}", "either `serial` or `mqtt`"),
        ("{tx: {mqtt: emon/#}}", "without wildcards"),
        ("{tx: {mqtt: t, baud: 9600}}", "`baud` means nothing"),
        ("{tx: {serial: p, columns: [P1, watts]}}", "watts is no known key"),
        ("{tx: {serial: p, columns: P1/0}}", "is no column"),
        ("{tx: {serial: p, codes: h}}", "needs all of"),
        ("{tx: {serial: p, radio_id: 3, columns: P1, codes: hh}}", "2 values, but there are 1 columns"),
        ("{tx: {serial: p, radio_id: 3, columns: P1, codes: 99L}}", "is no payload"),
        ("{tx: {serial: p}, other: {serial: p}}", "its own `radio_id`"),
        ("{emontx: {serial: p}}", "there is no node tx; the nodes are emontx"),
    ],
)
def test_a_wrong_node_is_named(tmp_path, nodes, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, nodes)


@pytest.mark.parametrize(
    ("channels", "cause"),
    [
        ("{grid: []}", "at least 1"),
        ("{grid: tx.P1}", "is no channel"),
        ("{grid: tx.13}", "is too large: write 12 or less"),
        ("{grid: tx.1, solar: -tx.1}", "tx.1 is used twice"),
        ("{grid: {clamp: tx.1, scale: 0}}", "a scale of 0"),
        ("{grid: {clamp: -tx.1, scale: 2}}", "minus sign on the scale"),
        ("{grid: tx.1, plugs: {house: tx.2}}", "name of a total"),
    ],
)
def test_a_wrong_channel_is_named_with_its_line(tmp_path, channels, cause):
    with pytest.raises(InputError, match=f"line 4.*{cause}"):
        read(tmp_path, channels=channels)
