import socket
import threading
import time
from contextlib import suppress

import numpy as np
import pytest

from edged.io.sinks import influx
from edged.io.sinks.errors import UnavailableError
from edged.io.sinks.influx import InfluxSettings, InfluxWriter
from edged.io.sinks.lines import power_lines
from edged.ledger.means import Means
from rigs.mock_influx import MockInflux
from rigs.programs import free_port
from rigs.servers import Influxd, make_certificate

GOOD = [f"m value={number}.0 {number}" for number in range(1, 40)]


def writer(server, **settings):
    return InfluxWriter(InfluxSettings(url=server.url, **settings))


def test_whole_watts_are_floats_and_a_refused_point_blocks_nothing(influxd):
    watts = np.array([537.5, 537, 600])
    lines = power_lines("flat7", "live_w", Means(np.array([5.0, 10.0, 15.0]), watts, (), np.empty((0, 3))))
    integer = "edged_power,device=house,home=flat7 live_w=1i 12000"
    assert not writer(influxd).write(lines[:2]).refused
    ((reason, point),) = writer(influxd).write([integer, lines[2]]).refused
    assert point == integer
    assert "field type conflict" in reason
    assert [row["live_w"] for row in influxd.query("SELECT live_w FROM edged_power")] == [537.5, 537, 600]
    assert influxd.query("SHOW FIELD KEYS FROM edged_power") == [{"fieldKey": "live_w", "fieldType": "float"}]


def test_points_older_than_the_retention_are_counted_and_the_rest_stored(influxd):
    influxd.query("CREATE DATABASE brief WITH DURATION 1d")
    receipt = writer(influxd, database="brief").write([*GOOD, f"m value=0.5 {int(time.time() * 1000)}"])
    assert (receipt.expired, receipt.refused) == (len(GOOD), [])
    assert [row["value"] for row in influxd.query("SELECT * FROM m", "brief")] == [0.5]


def test_login_and_tls_against_the_real_server(tmp_path):
    tls = make_certificate(tmp_path)
    right = {"username": "owner", "password": "hunter2", "ca_file": tls[0]}
    with Influxd(tmp_path, ("owner", "hunter2"), tls) as server:
        writer(server, **right).write(GOOD)
        assert len(server.query("SELECT * FROM m")) == len(GOOD)
        for wrong, words in [
            ({"password": "guess"}, "login was refused"),
            ({"database": "other"}, "no such database"),
            ({"ca_file": None}, "certificate"),
        ]:
            with pytest.raises(UnavailableError, match=words):
                writer(server, **right | wrong).write(GOOD)


@pytest.mark.parametrize("version", ["2", "3"])
@pytest.mark.parametrize("fault", ["malformed", "conflict"])
def test_later_versions_get_every_good_line_of_a_batch_with_a_bad_one(version, fault):
    with MockInflux(version, token="sesame") as server:
        receipt = writer(server, password="sesame").write([*GOOD[:9], fault, *GOOD[9:]])
    assert [point for _, point in receipt.refused] == [fault]
    assert {line for line in server.stored if line.startswith("m ")} == set(GOOD)
    assert server.requests[0] == ("/write", {"db": "edged", "precision": "ms"})


def test_an_organisation_sends_the_same_lines_to_the_second_api():
    with MockInflux(token="sesame") as server:
        assert writer(server, password="sesame", org="home").write([*GOOD, "ancient"]).expired == 1
    assert server.requests == [("/api/v2/write", {"org": "home", "bucket": "edged", "precision": "ms"})]
    assert server.stored == GOOD


def test_a_batch_that_is_too_large_is_halved():
    with MockInflux(most_lines=10) as server:
        assert not writer(server).write(GOOD).refused
    assert server.stored == GOOD


@pytest.mark.parametrize("status", [200, 301, 400, 401, 403, 404, 413, 429, 500, 503])
def test_a_server_that_stores_nothing_never_costs_a_point_or_shows_the_secret(status):
    with MockInflux() as server, pytest.raises(UnavailableError, match=str(status)) as caught:
        server.status = status
        writer(server, password="sesame").write(GOOD)
    assert "sesame" not in str(caught.value)


def test_a_server_that_is_down_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(UnavailableError, match=f"{url} cannot be reached: .*refused"):
        InfluxWriter(InfluxSettings(url=url)).write(GOOD)


def test_expired_points_are_counted_however_long_the_answer():
    oldest = "oldest point edged_power,device=" + "x" * 700
    with MockInflux() as server:
        server.status, server.words = (
            422,
            f"partial write: dropped 3 points outside retention policy - {oldest} dropped=3",
        )
        receipt = writer(server).write(GOOD)
    assert (receipt.expired, receipt.refused, len(server.requests)) == (3, [], 1)


@pytest.mark.parametrize("start", [b"HTTP/1.1 ", b"HTTP/1.0 500 No\r\nContent-Length: 99999\r\n\r\n"])
def test_a_server_that_trickles_its_answer_is_reported(monkeypatch, start):
    def trickle():
        with server.accept()[0] as connection, suppress(OSError):
            connection.sendall(start)
            for _ in range(1000):
                connection.sendall(b"x")
                time.sleep(0.02)
            finished.set()

    monkeypatch.setattr(influx, "DEADLINE_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        finished, thread = threading.Event(), threading.Thread(target=trickle)
        thread.start()
        with pytest.raises(UnavailableError, match=r"took over 0\.2 s to answer.*restart it"):
            InfluxWriter(InfluxSettings(url=f"http://127.0.0.1:{server.getsockname()[1]}")).write(GOOD)
        thread.join()
    assert not finished.is_set()
