"""Fits the recogniser, and writes its weights into the package.

python -m tools.recogniser DATA_FOLDER
"""

import sys
import textwrap
from pathlib import Path

from edged.base.arrays import Floats
from edged.nilm.discover import weights
from edged.nilm.discover.recogniser import Recogniser
from tools.recogniser.examples import gather
from tools.recogniser.network import fit

HEADER = '''"""The recogniser's weights, from `python -m tools.recogniser`. docs/research/discovery.md credits the data.

Each paragraph is a row: a trait in HIDDEN, and a hidden unit in OUTPUT. The last of each has the biases.
"""
'''


def write(recogniser: Recogniser) -> None:
    layers = {"HIDDEN": recogniser.hidden, "OUTPUT": recogniser.output}
    texts = [f'\n{name} = """\n{_paragraphs(layer)}\n"""\n' for name, layer in layers.items()]
    Path(weights.__file__).write_text(HEADER + "".join(texts))


def _paragraphs(layer: Floats) -> str:
    return "\n\n".join(textwrap.fill(" ".join(f"{value:.3f}" for value in row), 118) for row in layer)


if __name__ == "__main__":
    write(fit(gather(Path(sys.argv[1]))))
    print(f"Wrote {weights.__file__}")
