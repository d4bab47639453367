"""What may be said to a node. The same letter does different things in each firmware, so identify it first."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from firmware_bridge.lines import checksum

ASK_VERSION, ASK_SETTINGS = "v", "l"  # harmless in every firmware
SAVE = "s"


@dataclass(frozen=True, slots=True)
class Firmware:
    name: str
    signature: str  # a pattern in its banner, or in its reply to `v` or `l`
    fastest: str
    fast_commands: tuple[str, ...] = ()
    line_end: str = "\n"  # most keep a carriage return as part of the command, and then ignore the command
    lists_settings: bool = True
    silences_radio: bool = False
    saves_sensors: bool = False  # saving stores the thermometers' addresses too, and it never looks for others again


_OURS = "edged's own firmware gives this board 12.5 or 12 a second"
FIRMWARES = (
    Firmware("edged", r"^edged firmware", "12.5 frames a second at 50 Hz, 12 at 60 Hz", lists_settings=False),
    Firmware("emon_DB_6CT", r"emon_DB_6CT", "2 frames a second, with current and power factor", ("j0", "c1", "d0.5")),
    Firmware("emon_DB_12CT", r"emon_DB_12CT", "2 frames a second at best, without current", ("j0", "d0.5")),
    Firmware(
        "emon_CM_6CT",
        r"emon_CM_6CT",
        "5 frames a second, with current and power factor",
        ("w0", "j0", "c1", "d0.2"),
        silences_radio=True,
        saves_sensors=True,
    ),
    Firmware("emon32", r"emon32|hardware = emonPi3", "2 frames a second, without current", ("c1", "d0.5"), "\r\n"),
    Firmware(
        "early emonTx4",
        r"^emonTx V4|^EmonTxV4 V[01]\.",
        "a frame in 10 s; its successor, emon_CM_6CT_temperature, gives this board 5 a second",
    ),
    Firmware(
        "emonTx34_CM",
        r"^emonTx V3\.4 .*Continuous Monitoring V2\.4|^EmonTxV4 V2\.4",  # its reply to `v` names the wrong board
        f"a frame in 10 s, with current and power factor; {_OURS}",
        ("j0", "c1"),
        saves_sensors=True,
    ),
    Firmware(
        "EmonTxV3CM",
        r"^emonTx V3\.4 .*Continuous Monitoring",
        f"set in its boot menu only; {_OURS}",
        lists_settings=False,
    ),
    Firmware("emonTx34_DS", r"^emonTx V3\.4 .*Discrete Sampling", f"a frame in 10 s; {_OURS}", lists_settings=False),
    Firmware("radio receiver", r"RF12demo|emonBase_rfm69pi", "whatever the senders give", lists_settings=False),
)


def identify(remarks: Sequence[str]) -> Firmware | None:
    return next((known for known in FIRMWARES if any(re.search(known.signature, text) for text in remarks)), None)


def calibration_command(voltage: float, currents: Iterable[float], leads_deg: Iterable[float]) -> tuple[bytes, int]:
    """A line for our firmware, and the `cal` value that its frames carry once it has taken it. Before, that is 0."""
    text = "k" + ",".join(str(round(constant * 100)) for constant in (voltage, *currents, *leads_deg))
    return f"\n{text}*{checksum(text):04X}\n".encode(), checksum(text) + 1
