import math
import struct
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.layouts import Layouts, MessageLayout, columns_named
from firmware_bridge.lines import MAX_LINE_BYTES, Decoder, checksum, decode_line
from firmware_bridge.messages import Damage, Reading, Remark


def radio(node_id, codes, *values, mask=0, end=" (-60)"):
    return f"OK {node_id} {' '.join(str(byte ^ mask) for byte in struct.pack(f'<{codes}', *values))}{end}".encode()


def sealed(text):
    return f"{text}*{checksum(text):04X}".encode()


OURS = sealed("MSG:3,AC:1,cal:0,Vrms:229.50,P1:-80.5,Q1:31.0")


@pytest.mark.parametrize(
    ("line", "values"),
    [
        (b"MSG:6,Vrms:229.50,P2:-80,E2:-7,pulse:2", {"seq": 6, "v1_v": 229.5, "p2_w": -80, "e2_wh": -7, "pulse1": 2}),
        (b"MSG:6,V1:229.50,V3:228.00,F:50.01,P12:9", {"seq": 6, "v1_v": 229.5, "v3_v": 228, "f_hz": 50.01, "p12_w": 9}),
        (b"MSG:6,P1:70,I1:0.400,pf1:-0.7600", {"seq": 6, "p1_w": 70, "i1_a": 0.4, "pf1": -0.76}),
        (b'{"MSG":6,"P1":70,"T1":-1.50}', {"seq": 6, "p1_w": 70, "t1_c": -1.5}),
        (b"MSG:6,P1:70,T1:300.00,T2:304.00,P2:nan,P3:inf,P4:ovf", {"seq": 6, "p1_w": 70}),
        (b"ct1:70,vrms:22950,t0:55,t1:3000", {"p1_w": 70, "v1_v": 229.5, "t1_c": 5.5}),
        (b"ct1:70.00,vrms:229.50,t1:5.50,pulses:2", {"p1_w": 70, "v1_v": 229.5, "t1_c": 5.5, "pulse1": 2}),
        (b"ct1:70,vrms:412", {"s1_va": 70, "battery_v": 4.12}),
        (b"|Vrms:229.50, I1:0.40, f:49.90", {"v1_v": 229.5, "i1_a": 0.4, "f_hz": 49.9}),
        (OURS, {"seq": 3, "ac": 1, "cal": 0, "v1_v": 229.5, "p1_w": -80.5, "q1_var": 31}),
    ],
)
def test_named_values_come_out_in_one_set_of_names_and_units(line, values):
    assert decode_line(line) == Reading(values)


@pytest.mark.parametrize(
    ("columns", "line", "values"),
    [
        ("emonlib", b"70.5 92.0 230.0 0.4 0.77 ", {"p1_w": 70.5, "s1_va": 92, "v1_v": 230, "i1_a": 0.4, "pf1": 0.77}),
        ("emonlib_current", b"92.00 0.40", {"s1_va": 92, "i1_a": 0.4}),
        ("_ P1..2 Vrms/100", b"9 70 -5 22950", {"p1_w": 70, "p2_w": -5, "v1_v": 229.5}),
    ],
)
def test_columns_are_read_only_when_the_settings_name_them(columns, line, values):
    assert decode_line(line, Layouts(columns_named(columns))) == Reading(values)
    assert "`columns`" in decode_line(line).cause


@pytest.mark.parametrize("temperature", ["18.25 ", " "])
def test_the_three_phase_sketch_is_read_with_or_without_its_temperature(temperature):
    line = f"230.10 1.0 2.0 3.0 0.0 10.0 20.0 -30.0 0.0 50.002 0.9 0.9 -0.9 0.0 {temperature}Pulses=4  PLL is unlocked "
    values = decode_line(line.encode(), Layouts(columns_named("three_phase"))).values
    assert (values["p3_w"], values["pulse1"], values.get("t1_c")) == (-30, 4, 18.25 if temperature.strip() else None)


@pytest.mark.parametrize("mask", [0, 0x55])
def test_an_emontx3_by_radio_is_read_whether_or_not_its_build_whitens(mask):
    line = radio(16, "L5h4l3hL", 99, 22950, 70, -5, 0, 0, 1, 2, 3, 4, 550, 30000, 30000, 0, mask=mask)
    values = decode_line(line).values
    assert values.items() >= {"node": 16, "seq": 99, "v1_v": 229.5, "p2_w": -5, "e4_wh": 4, "t1_c": 5.5}.items()
    assert "t2_c" not in values


def test_a_radio_layout_is_chosen_by_id_and_length():
    assert decode_line(radio(17, "L9h6l", 1, *[23000] * 3, *range(12))).values["v3_v"] == 230
    assert "v3_v" not in decode_line(radio(17, "L7h6l3hL", 1, 23000, *range(16))).values
    assert decode_line(radio(23, "4hL", 195, -32, 500, 30, 0)).values["t2_c"] == -3.2
    assert isinstance(decode_line(radio(17, "5h", *range(5))), Damage)


def test_a_receiver_s_options_do_not_change_the_reading():
    plain = decode_line(radio(6, "5h", 70, 0, 0, 0, 22950))
    assert decode_line(radio(6, "5h", 70, 0, 0, 0, 22950).replace(b"OK", b"OK G210")) == plain
    assert decode_line(b"OKX 06" + struct.pack("<5h", 70, 0, 0, 0, 22950).hex().upper().encode() + b" (-60)") == plain
    assert decode_line(radio(6, "5h", 70, 0, 0, 0, 22950, end="")).values["p1_w"] == 70


def test_an_unknown_radio_node_is_passed_over_until_it_has_a_layout():
    line = radio(30, "hl", -125, 9000)
    assert isinstance(decode_line(line), Remark)
    values = decode_line(line, Layouts(radio={30: MessageLayout.parse("P1/10 E1", "hl")})).values
    assert values == {"node": 30, "rssi_dbm": -60, "p1_w": -12.5, "e1_wh": 9000}


@pytest.mark.parametrize(
    "line",
    [
        b"describe:EmonTX3CM",
        b"CT2 detected, i2Cal:90.90",
        b"vCal = 130.00",
        b"Vcal: 130.00",
        b"Freq: 60",
        b"iCal2 = 50.00, iLead2 = 1.50",
        b"datalog period: 0.50 s",
        b"DBG:tick",
        b"POST.....wait 10s",
    ],
)
def test_banners_and_replies_are_neither_readings_nor_damage(line):
    assert isinstance(decode_line(line), Remark)


@pytest.mark.parametrize(
    "line",
    [
        b"00",
        b"P1:70,E1:5,pulse:0",
        b"t1:70,ct2:0,vrms:22950",
        b"lse:0",
        b"MSG:7",
        b"MSG:7,P1:",
        b"MSG:7,P1:1e9",
        b"MSG:7,P1:12MSG:8,P1:400",
        b"MSG:7,P1:12,P1:400",
        b"MSG:7,P1:12,EMSG:8,P2:400",
        b",I1:0.400,pf1:0.7600MSG:8,P1:400",
        b'{"MSG":7,"P1":1',
        b'{"MSG":7,"P1":1,"P1":2}',
        b"MSG:7,P1:3\x0000",
        b"MSG:7," + b"P1:1," * 300,
    ],
)
def test_damaged_lines_are_rejected(line):
    assert isinstance(decode_line(line), Damage)


def test_no_byte_can_be_lost_or_changed_in_a_line_of_our_firmware_and_leave_a_reading():
    for at in range(len(OURS)):
        for spoilt in (OURS[:at] + OURS[at + 1 :], OURS[:at] + bytes([OURS[at] ^ 1]) + OURS[at + 1 :], OURS[:at]):
            assert not isinstance(decode_line(spoilt), Reading), spoilt


@given(st.lists(st.integers(0, 40), max_size=8))
def test_a_stray_byte_costs_its_own_line_only_in_any_chunking(cuts):
    stream, decoder = b"MSG:7,P1:3\xa500\r\nMSG:8,P1:310\r\n", Decoder()
    edges = [0, *sorted(cuts), len(stream)]
    first, second = (m for a, b in pairwise(edges) for m in decoder.feed(stream[a:b]))
    assert isinstance(first, Damage)
    assert second == Reading({"seq": 8, "p1_w": 310})


PIECES = [b"MSG:", b"OK 15 ", b"OKX 06", b"ct1:", b",vrms:", b",t0:", b",P1:", b'{"P1":', b"}", b"nan", b"ovf", b"-"]
PIECES += [b"7", b"7 " * 39, b".", b" ", b"*", b"\n", b"\r\n", b"|Vrms:", b",AC:", b"9" * 700, OURS]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=60).map(b"".join), max_size=12))
def test_no_bytes_make_the_decoder_raise_or_hoard(chunks):
    layouts = Layouts(columns_named("vrms P1"))
    decoder, messages = Decoder(layouts), []
    for chunk in chunks:
        messages += decoder.feed(chunk)
        assert decoder.buffered_bytes <= MAX_LINE_BYTES + 1
    assert messages == Decoder(layouts).feed(b"".join(chunks))
    assert all(math.isfinite(n) for m in messages if isinstance(m, Reading) for n in m.values.values())


def test_an_endless_line_is_rejected_once_without_waiting_for_its_end_and_the_next_is_read():
    decoder = Decoder()
    (rejected,) = decoder.feed(b"9" * (MAX_LINE_BYTES + 1))
    assert [message for _ in range(100) for message in decoder.feed(b"9" * 65_536)] == []
    (reading,) = decoder.feed(b"\nMSG:2,P1:70\n")
    assert (rejected.cause, reading.values["p1_w"]) == ("longer than 1024 bytes", 70)


def test_voltage_inputs_that_are_not_in_use_are_left_out():
    for line in (b"MSG:3,V1:240.00,V2:0.00,V3:0.31,P2:2000", radio(17, "L9h6l", 3, 24000, 0, 0, *[9] * 12)):
        assert [key for key in decode_line(line).values if key.endswith("_v")] == ["v1_v"]


@pytest.mark.parametrize("node_id", [17, 18])
@pytest.mark.parametrize(
    "powers_w", [(3000, 0, 120, 0, 0, 0), (120, 0, 0, 0, 0, 0), (0, 0, 0, 410, 0, 0), (150, -900, 80, 70, 60, 50)]
)
def test_an_emontx6_and_a_single_phase_emontx4_are_told_apart_though_their_packets_are_as_long(node_id, powers_w):
    counts_wh = [173 * watts for watts in powers_w]
    packets = [radio(node_id, "L7h6lL", 500, 24000, *powers_w, *counts_wh, 0)]
    for others_v in ((0, 0), (23900, 24150), (24100, 0)):
        packets.append(radio(node_id, "L9h6l", 500, 24000, *others_v, *powers_w, *counts_wh))
    for values in (decode_line(packet).values for packet in packets):
        assert [values[f"p{clamp}_w"] for clamp in range(1, 7)] == [*powers_w]


def test_an_emontx6_s_upper_clamps_come_on_its_id_plus_two():
    values = decode_line(radio(19, "L9h6l", 5, 24000, 0, 0, *range(7, 13), *range(70, 130, 10))).values
    assert (values["node"], values["p7_w"], values["p12_w"], values["e12_wh"]) == (19, 7, 12, 120)
