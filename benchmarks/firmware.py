"""The firmware's accuracy in simavr, on sine waves with 0.6 of a count of noise."""

import itertools
import tempfile
from pathlib import Path
from statistics import fmean, stdev

from rigs.avr import Load, SimulatedBoard, stretch

POWER_FACTORS = (1, 0.9, 0.7, 0.5, -0.5, -0.7, -1)


def main():
    with tempfile.TemporaryDirectory() as folder:
        board = SimulatedBoard(Path(folder))
        for volt_amps in (100, 300, 1000, 3000):
            errors, scatter_w = [], []
            for hertz, power_factor, lagging in itertools.product((50, 60), POWER_FACTORS, (True, False)):
                load = Load.of(volt_amps, power_factor, lagging)
                _, *readings = board.messages([stretch(4, [load] * 4, hertz=hertz)])
                powers_w = [[reading.values[f"p{clamp}_w"] for reading in readings] for clamp in range(1, 5)]
                errors += [abs(fmean(watts) / load.watts - 1) for watts in powers_w]
                scatter_w.append(stdev(powers_w[0]))
            print(f"{volt_amps} VA: worst 4 s mean off by {max(errors):.2%}; scatter {fmean(scatter_w):.1f} W")


if __name__ == "__main__":
    main()
