"""200 seeded faults against the real daemon, broker and database, in real time: about a quarter of an hour."""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

from rigs.faults import KINDS, FaultRun


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    kinds = random.Random(options.seed).choices(KINDS, k=options.faults)
    print(dict(Counter(kinds)), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        print(FaultRun(Path(folder), options.seed).run(kinds, pause_s=4.0))


if __name__ == "__main__":
    main()
