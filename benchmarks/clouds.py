"""Totals and false runs in a simulated home with solar, a battery and passing clouds."""

from rigs.sunny_home import simulate

SEEDS, HOURS = range(300, 305), 8


def main():
    for clouds in (True, False):
        for slow_battery in (False, True):
            outcomes = [simulate(seed, HOURS, slow_battery, clouds) for seed in SEEDS]
            worst = {name: max(abs(outcome.errors[name]) for outcome in outcomes) for name in outcomes[0].errors}
            print(
                f"{'clouds' if clouds else 'clear'}, battery on the {'10 s' if slow_battery else '12 Hz'} node:",
                f"{sum(len(outcome.false_runs) for outcome in outcomes)} false runs,",
                f"{sum(outcome.found for outcome in outcomes)} of {sum(outcome.runs for outcome in outcomes)} found;",
                "worst totals",
                ", ".join(f"{name} {error:.2%}" for name, error in worst.items()),
            )


if __name__ == "__main__":
    main()
