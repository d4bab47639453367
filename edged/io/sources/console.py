"""A conversation with a node, held only when the owner asks for one."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from edged.io.sources.ports import Port
from firmware_bridge.commands import ASK_SETTINGS, ASK_VERSION, SAVE, Firmware, identify
from firmware_bridge.lines import Decoder
from firmware_bridge.messages import Reading, Remark, Values

BOOT_S = 3.0  # opening the port may reset the node, and its bootloader must not be spoken to
REPLY_S = 1.0  # stock firmware reads one character a loop
REPORTS_S = 25.0  # two reports of the slowest


@dataclass(slots=True)
class Console:
    port: Port
    remarks: list[str] = field(default_factory=list)
    readings: list[tuple[float, Values]] = field(default_factory=list)
    damaged: int = 0
    _decoder: Decoder = field(default_factory=Decoder)

    def identify(self) -> Firmware | None:
        """Says nothing but `v` and `l`, and `l` only to firmware known to take it for a question."""
        self._listen(BOOT_S, lambda: bool(self.readings))
        for line_end in ("\n", "\r\n"):
            if not identify(self.remarks):
                self._say(ASK_VERSION, line_end)
        firmware = identify(self.remarks)
        if firmware.lists_settings if firmware else any("seq" in values for _, values in self.readings):
            self._say(ASK_SETTINGS, firmware.line_end if firmware else "\r\n")
        return identify(self.remarks)

    @property
    def has_thermometers(self) -> bool:
        listed = any(re.search(r"Sensors found = [1-9]", remark) for remark in self.remarks)
        return listed or any(key.endswith("_c") for _, values in self.readings for key in values)

    def speed_up(self, firmware: Firmware, *, save: bool) -> None:
        """Unless it is saved, the mode lasts until the node is reset."""
        for command in (*firmware.fast_commands, SAVE) if save else firmware.fast_commands:
            self._say(command, firmware.line_end)
        self.readings.clear()
        self._listen(REPORTS_S, lambda: len(self.readings) >= 5)

    def _say(self, command: str, line_end: str) -> None:
        self.port.write((command + line_end).encode())
        self._listen(REPLY_S, lambda: False)

    def _listen(self, seconds: float, enough: Callable[[], bool]) -> None:
        end_s = time.monotonic() + seconds
        while not enough() and (left_s := end_s - time.monotonic()) > 0:
            for message in self._decoder.feed(self.port.read(left_s)):
                if isinstance(message, Reading):
                    self.readings.append((time.monotonic(), message.values))
                elif not isinstance(message, Remark):
                    self.damaged += 1
                elif message.text and message.text not in self.remarks:
                    self.remarks.append(message.text)
