"""Every command, input form, output and view, on a small input and on one ten times as large.

python -m benchmarks.interfaces [start] [commands] [python] [forms] [nodes] [outputs] [history] [views]
"""

import compileall
import logging
import os
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command sets it, and before numpy loads

from benchmarks.interfaces.commands import commands, start
from benchmarks.interfaces.history import history, views
from benchmarks.interfaces.inputs import forms, nodes
from benchmarks.interfaces.notebook import python
from benchmarks.interfaces.outputs import outputs
from benchmarks.interfaces.table import HEADER

groups = {group.__name__: group for group in (start, commands, python, forms, nodes, outputs, history, views)}
if not set(sys.argv[1:]) <= set(groups):
    sys.exit(__doc__)
for package in ("edged", "firmware_bridge"):  # as pip does when it installs them
    compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
logging.disable(logging.WARNING)  # of the outages that are staged
print(HEADER)
with tempfile.TemporaryDirectory() as scratch:
    for name in sys.argv[1:] or groups:
        groups[name](Path(scratch))
