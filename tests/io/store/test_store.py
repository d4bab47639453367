import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edged.base.errors import InputError
from edged.io.recordings import read_recordings
from edged.io.store import database, raw
from edged.io.store.history import read_history, temporary_history
from edged.io.store.outbox import Receipt
from edged.io.store.packing import StoredBlock, pack_columns, unpack_columns
from edged.io.store.store import REBASE_EVERY, Store
from edged.io.store.tables import add_events
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import Event


def waiting(store):
    return [point for parcel in store.next_batch("influxdb") for point in parcel.points]


def test_nothing_is_offered_for_delivery_before_it_is_committed(tmp_path):
    with closing(Store(tmp_path)) as store:
        for point in ("first", "second"):
            store.post("influxdb", "total", 0, [point])
            assert waiting(store) == []
            store.commit({}, 0)
            assert waiting(store) == [point]
            store.mark_delivered("influxdb", store.next_batch("influxdb"), Receipt([("bad", point)]))
            store.commit({}, 0)
        assert store.backlogs()["influxdb"] == (0, 0, 0, 2)
    with read_history(tmp_path) as history:
        assert history.refusals() == [("bad", "first"), ("bad", "second")]


def test_a_full_outbox_drops_the_oldest_power_first_and_counts_it(tmp_path, caplog):
    with closing(Store(tmp_path, outbox_bytes=3000)) as store:
        for number in range(100):
            for kind in ("power", "event", "total") if number % 10 == 0 else ("power",):
                store.post("influxdb", kind, number, [f"{kind} {number}"])
            store.commit({}, 0)
        points, backlog = waiting(store), store.backlogs()["influxdb"]
    power = [point for point in points if point.startswith("power")]
    assert len(points) - len(power) == 20
    assert power == [f"power {number}" for number in range(backlog.dropped, 100)]
    assert 2900 < backlog.bytes <= 3000
    assert caplog.text.count("outbox is full") == 1


def test_unsettled_frames_come_back_and_settled_ones_are_let_go(tmp_path):
    watts = np.random.default_rng(1).uniform(0, 3000, 30)
    frames = Frames.of(1.7e9 + np.arange(30) / 12, watts, 1 / 12, plugs_w={"oven": watts / 3}, voltage_v=watts / 7)
    with closing(Store(tmp_path)) as store:
        for first in (0, 10, 20):
            store.add_frames(StoredBlock(frames[first : first + 10], {}))
            store.commit({"until": first}, frames.time_s[first - 6] if first else 0, record=True)
    with closing(Store(tmp_path)) as store:
        back = store.frames_after(0)
        assert store.state() == {"until": 20}
    assert back.time_s.tolist() == frames.time_s[10:].tolist()
    for name in ("span_s", "house_w", "voltage_v", "current_a", "after_gap"):
        np.testing.assert_allclose(getattr(back, name), getattr(frames[10:], name), rtol=1e-7)
    assert back.plugs_w["oven"] == pytest.approx(watts[10:] / 3, rel=1e-7)


def test_an_older_schema_is_migrated_and_a_newer_one_refused(tmp_path, monkeypatch):
    with closing(Store(tmp_path)) as store:
        store.commit({"kept": True}, 0)
    with monkeypatch.context() as later:
        later.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, "CREATE TABLE novelty (id)"])
        with closing(Store(tmp_path)) as store:
            assert store.state() == {"kept": True}
    with pytest.raises(InputError, match="newer edged"):
        Store(tmp_path)
    with closing(sqlite3.connect(tmp_path / "edged.db")) as connection:
        assert connection.execute("SELECT * FROM novelty").fetchall() == []


@given(arrays(np.float32, (3, 5)) | arrays(float, (3, 5), elements=st.integers(-9999, 9999).map(lambda n: n / 100)))
def test_packed_columns_keep_seven_digits_of_any_number(table):
    with np.errstate(invalid="ignore"):  # a signalling NaN
        again = unpack_columns(pack_columns(table.astype(float)), 5)
    np.testing.assert_array_equal(again.astype(np.float32), table.astype(np.float32))


def test_every_commit_s_state_is_read_back_though_little_of_it_is_written(tmp_path):
    state = {"slow": np.random.default_rng(0).random(200).tolist()}
    with closing(Store(tmp_path)) as store:
        for number in range(REBASE_EVERY + 2):
            store.commit(state | {"fast": number}, 0)
            with read_history(tmp_path) as history:
                assert history.state == state | {"fast": number}
                assert history.connection.execute("SELECT length(body) FROM state").fetchone()[0] < 100


def test_what_is_said_of_a_frame_comes_back_from_its_recording(tmp_path):
    said = {"after_gap": [1, 0, 1, 1], "estimated": [0, 0, 1, 0], "supply_stale": [0, 1, 0, 0], "doubt_w": [0, 9, 0, 0]}
    frames = Frames.of(1.7e9 + np.array([0, 10, 300_010, 300_020]), 500.0, [10, 10, 300_000, 10], **said)
    raw.append(tmp_path, raw.End(), frames, {})
    back = Frames.join(list(read_recordings(raw.recordings_in(tmp_path))))
    for name in ("span_s", *said):
        assert getattr(back, name).tolist() == getattr(frames, name).tolist()


def test_events_are_read_between_times_that_come_from_an_array():
    with temporary_history() as history:
        add_events(history.connection, [Event(time_s, "kettle", "on", 2000.0, 1.0) for time_s in (10.0, 20.0, 30.0)])
        assert [event.time_s for event in history.events(*np.array([15, 25]))] == [20.0]
