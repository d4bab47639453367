"""Our firmware, built by the product's own command and run in simavr on synthetic waveforms."""

import math
import subprocess
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from edged.app.cli.main import main
from edged.meter.settings import Calibration
from firmware_bridge.lines import Decoder
from rigs.programs import HOST_CC_FLAGS, program


@dataclass(frozen=True)
class Load:
    watts: float
    reactive_var: float = 0.0  # positive when the current lags
    third: float = 0.0  # harmonic, beside the fundamental

    @classmethod
    def of(cls, volt_amps, power_factor, lagging=True):
        return cls(volt_amps * power_factor, volt_amps * math.sqrt(1 - power_factor**2) * (1 if lagging else -1))


def stretch(seconds, loads, *, hertz=50, volts=240, adapter=True, noise_mv=2.0, board=None):
    """What the board's five inputs see. A load of None is an empty socket; the noise is 0.6 of a count."""
    board = board or Calibration()
    numbers = [seconds, hertz, noise_mv, adapter * 1000 * volts / board.voltage, 0, 0]
    for load, constant, lead_deg in zip([*loads, None, None, None], board.current, board.lead_deg, strict=False):
        if load is None:
            numbers += [-1, 0, 0]
        else:
            amps = math.hypot(load.watts, load.reactive_var) / volts
            lag_deg = math.degrees(math.atan2(load.reactive_var, load.watts))
            numbers += [1000 * amps / constant, lead_deg - lag_deg, load.third]
    return " ".join(map(str, numbers))


class SimulatedBoard:
    def __init__(self, folder):
        program("avr-gcc")
        built = CliRunner().invoke(main, ["firmware", "build", "--out", str(folder)])
        assert built.exit_code == 0, built.output
        self.image, self._elf, self._simulator = folder / "emontx.hex", folder / "emontx.elf", folder / "emontx"
        source = Path(__file__).with_name("emontx.c")
        libraries = ["-lsimavr", "-lelf", "-lm"]
        subprocess.run([program("gcc"), *HOST_CC_FLAGS, "-O1", "-o", self._simulator, source, *libraries], check=True)

    def command(self, stretches, speed=0):
        return [self._simulator, self._elf, str(speed), *stretches]

    def output(self, stretches, sent=b""):
        return subprocess.run(self.command(stretches), input=sent, capture_output=True, check=True).stdout

    def messages(self, stretches, sent=b""):
        return Decoder().feed(self.output(stretches, sent))
