"""How often the bank recovers the simulation in section IV of Dong et al.

python -m benchmarks.paper
"""

from collections import Counter

from rigs.paper import DRAWS, outcome

if __name__ == "__main__":
    for result, count in Counter(map(outcome, range(DRAWS))).most_common():
        print(f"{result:14}{count:4} of {DRAWS}")
