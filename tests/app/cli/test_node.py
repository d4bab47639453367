import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.io.sources import console
from rigs.nodes import ScriptedNode


def report(node):
    return f"MSG:{node.seq},V1:231.00,P1:70" + (",I1:0.400,pf1:0.7600" if "c1" in node.commands else "") + "\r\n"


def stock(firmware):
    return {
        "v": f"firmware = {firmware}\r\nversion = 2.2.0\n\r",
        "l": "iCal1 = 100.00, iLead1 = 3.20\r\njson = off\r\n",
    }


@pytest.fixture
def talk(tmp_path, monkeypatch):
    monkeypatch.setattr(console, "BOOT_S", 0.1)
    monkeypatch.setattr(console, "REPLY_S", 0.05)

    def run(replies, *options, report=report, answer=None):
        with ScriptedNode(tmp_path / "port", report, replies) as node:
            write = console.Port.write
            monkeypatch.setattr(console.Port, "write", lambda port, data: node.attend(lambda: write(port, data)))
            return CliRunner().invoke(main, ["node", str(node.link), *options], input=answer), node.commands

    return run


def test_it_shows_firmware_and_settings_and_only_asks(talk):
    result, commands = talk(stock("emon_DB_6CT"))
    assert result.exit_code == 0
    assert "Firmware: emon_DB_6CT" in result.output
    assert "iCal1 = 100.00, iLead1 = 3.20" in result.output
    assert commands == ["v", "l"]


def test_fast_mode_is_set_saved_and_confirmed_from_the_reports(talk):
    result, commands = talk(stock("emon_DB_6CT"), "--fast")
    assert commands == ["v", "l", "j0", "c1", "d0.5", "s"]
    assert "readings a second, with currents" in result.output


@pytest.mark.parametrize(("answer", "sent"), [("n", []), ("y", ["w0", "j0", "c1", "d0.2", "s"])])
def test_the_radio_is_turned_off_only_with_consent(talk, answer, sent):
    assert talk(stock("emon_CM_6CT_temperature"), "--fast", answer=answer)[1] == ["v", "l", *sent]


def test_an_emontx3_is_known_despite_its_wrong_name_and_is_sent_no_period(talk):
    result, commands = talk({"v": "EmonTxV4 V2.4.0\n\r"}, "--fast")
    assert "edged's own firmware" in result.output
    assert commands[2:] == ["j0", "c1", "s"]


def test_an_emontx6_gets_its_own_line_ends(talk):
    assert talk({"l\r": "hardware = emonPi3\r\n"}, "--fast")[1][-3:] == ["c1\r", "d0.5\r", "s\r"]


@pytest.mark.parametrize("reply", ["my own sketch", "[RF12demo.14]"])
def test_other_firmware_is_left_as_it_is(talk, reply):
    result, commands = talk({"v": f"{reply}\r\n"}, "--fast", report=lambda node: "")
    assert result.exit_code == 2
    assert "nothing was changed" in result.output
    assert {command.strip() for command in commands} == {"v"}


def test_a_wrong_baud_rate_and_a_missing_port_are_explained(talk, tmp_path):
    assert "--baud 38400" in talk({}, report=lambda node: "\x00\x7f\r\n")[0].output
    result = CliRunner().invoke(main, ["node", str(tmp_path / "none")])
    assert result.exit_code == 2
    assert "is the node plugged in" in result.output


@pytest.mark.parametrize(
    ("banner", "name"),
    [
        ("emonTx V4 CM Continuous Monitoring V1.5.6", "early emonTx4"),
        ("EmonTxV4 V1.5.6", "early emonTx4"),
        ("emonTx V4CM Continuous Monitoring V1.1.0", "early emonTx4"),
        ("emonTx V3.2 Continuous Monitoring V2.4.0", "not recognised"),
        ("emonPi Continuous Monitoring V2.4.0", "not recognised"),
        ("emonTx V3.4 EmonLibCM Continuous Monitoring V2.30", "EmonTxV3CM"),
        ("emonTx V3.4 Continuous Monitoring V2.4.0", "emonTx34_CM"),
    ],
)
def test_only_an_emontx3_is_offered_our_firmware(talk, banner, name):
    output = talk({"v": f"{banner}\n\r"})[0].output
    assert f"Firmware: {name}" in output
    assert ("edged's own firmware" in output) == ("V3.4" in banner)


@pytest.mark.parametrize(("answer", "saved"), [("\n", []), ("y", ["s"])])
def test_the_addresses_of_temperature_sensors_are_saved_only_with_consent(talk, answer, saved):
    replies = {"v": "EmonTxV4 V2.4.0\n\r", "l": "Temperature Sensors found = 1 of 3, with addresses...\r\n"}
    assert talk(replies, "--fast", answer=answer)[1] == ["v", "l", "j0", "c1", *saved]
