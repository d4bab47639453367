import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.layouts import Layouts, columns_named
from firmware_bridge.messages import Damage, Reading, Remark
from firmware_bridge.topics import Regrouper


def regroup(messages, columns=None, field=None):
    """Messages are `time key payload`, with `.` for the node's own topic."""
    regrouper, timed = Regrouper(Layouts(columns_named(columns) if columns else ()), field), []
    for at_s, key, payload in (message.split(" ", 2) for message in messages):
        timed += regrouper.feed(key.strip("."), payload.encode(), float(at_s))
    timed += regrouper.expire(1e9)
    return [(at_s, message.values if isinstance(message, Reading) else message) for at_s, message in timed]


def test_keys_are_regrouped_even_from_a_backlog_and_stamped_by_the_first():
    sent = ["1 MSG 4", "1.001 P1 70", "1.002 missed 0", "1.003 MSG 5", "1.004 P1 80"]
    assert regroup(sent) == [(1, {"seq": 4, "p1_w": 70}), (1.003, {"seq": 5, "p1_w": 80})]


def test_a_frame_closes_without_waiting_once_its_usual_keys_are_in():
    regrouper = Regrouper(Layouts())
    for key in ("power1", "power2"):
        assert regrouper.feed(key, b"1", 0) == []
    regrouper.feed("power1", b"2", 10)
    assert regrouper.feed("power2", b"3", 10) == [(10, Reading({"p1_w": 2, "p2_w": 3}))]


def test_a_missing_key_is_not_filled_from_the_frame_before():
    assert regroup(["0 P1 1", "0 P2 2", "10 P1 3"])[1] == (10, {"p1_w": 3})


def test_emonesp_s_own_keys_and_banners_are_passed_over():
    sent = ["0 esp1/describe describe:emonesp", "0 Vcal 268.97", "1 ct1 70", "1 vrms 22950", "1 t0 55", "1 freeram 9"]
    assert regroup(sent) == [(1, {"p1_w": 70, "v1_v": 229.5, "t1_c": 5.5})]


def test_a_voltage_that_emonhub_has_scaled_is_not_scaled_again():
    assert regroup(["0 power1 70", "0 vrms 230"]) == [(0, {"p1_w": 70, "v1_v": 230})]


def test_of_two_forms_only_one_is_used():
    def both(n):
        return [f"{n} MSG {n}", f"{n} P1 70", f'{n} . {{"MSG": {n}, "P1": 70, "missed": 0, "time": 1767225600.5}}']

    assert regroup(both(1) + both(2)) == [(1, {"seq": 1, "p1_w": 70}), (2, {"seq": 2, "p1_w": 70})]


@pytest.mark.parametrize(
    "sent", [["0 . 3,230.14000000000001,70"], ["0 . 3,230.14000000000001,70,-61"], ["0 1 3", "0 2 230.14", "0 3 70"]]
)
def test_unnamed_values_take_their_names_from_the_columns(sent):
    assert regroup(sent, "MSG Vrms P1") == [(0, pytest.approx({"seq": 3, "v1_v": 230.14, "p1_w": 70}))]


@pytest.mark.parametrize(
    ("payload", "field"),
    [
        ("45", None),
        ('{"state": "ON", "power": 45, "temperature": 31}', None),
        ('{"id": 0, "apower": 45.0, "temperature": {"tC": 31}}', None),
        ('{"Time": "12:00", "ENERGY": {"Power": 45, "Voltage": 230}}', None),
        ('{"em": {"watts": 45}, "power": 7}', "em.watts"),
    ],
)
def test_a_smart_plug_gives_its_one_number(payload, field):
    assert regroup([f"0 . {payload}"], field=field) == [(0, {"value": 45})]


@pytest.mark.parametrize("payload", ["01.840", "+1.84", " 1.84\r\n", '"1.84"', "184e-2", '{"power": "1.840"}'])
def test_a_number_may_be_written_as_json_would_not(payload):
    assert regroup([f"0 . {payload}"]) == [(0, {"value": 1.84})]


def test_a_list_has_a_number_for_each_outlet():
    assert regroup(['0 . {"ENERGY": {"Power": [410.5, 62.0]}}']) == [(0, {"value": 410.5, "value2": 62})]


def test_a_message_without_the_number_is_no_reading():
    said = [message for _, message in regroup(['0 . {"state": "ON"}', "1 . NaN", "2 . true"])]
    assert all(isinstance(message, Remark) for message in said)
    assert "no number at power or apower" in said[0].text
    assert regroup(["0 . unavailable"]) == [(0, {})]
    assert isinstance(regroup(["0 P1 lots"])[0][1], Damage)


PAYLOADS = st.binary() | st.sampled_from([b"nan", b"1e999", b"[" * 5000, b'{"vrms": NaN, "t0": 1}', b"5", b"9" * 5000])


@given(st.lists(st.tuples(st.sampled_from(["", "MSG", "vrms", "t0", "1", "a/b"]) | st.text(), PAYLOADS)))
def test_no_message_makes_it_raise(messages):
    regrouper = Regrouper(Layouts(columns_named("MSG vrms")))
    timed = [out for n, (key, payload) in enumerate(messages) for out in regrouper.feed(key, payload, n / 10)]
    assert all(abs(n) < 1e10 for _, out in timed if isinstance(out, Reading) for n in out.values.values())
