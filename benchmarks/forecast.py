"""How often the bill's forecast holds, on real years. Each month is forecast on four of its days.

python -m benchmarks.forecast
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from edged.ledger.bills import USUAL_DAYS, projected
from rigs.cases import FOLDER

YEARS = FOLDER.parent / "years"
FORECAST_ON = (3, 10, 17, 24)
EXPORT_SHARE = 1 / 3  # of the price of import


def daily_costs() -> Iterator[tuple[str, pd.Series]]:
    """At one price, in any unit. The first and the last day may not be whole."""
    refit = pd.read_csv(YEARS / "refit20_30s.csv.gz")
    ausgrid = pd.read_csv(YEARS / "ausgrid_customer12.csv.gz", index_col=0, parse_dates=True)
    heated = pd.read_csv(YEARS / "smartstar_apt1_2015.csv.gz", index_col=0, parse_dates=True)
    net = ausgrid.GC - ausgrid.GG
    homes = {
        "REFIT house 20": refit.power_w.set_axis(pd.to_datetime(refit.time, unit="s")),
        "Ausgrid customer 12, with solar": net.where(net > 0, EXPORT_SHARE * net),
        "Smart* apartment 1": heated.watts,
    }
    return ((name, power.resample("D").mean().interpolate().iloc[1:-1]) for name, power in homes.items())


def trials(costs: pd.Series, known_days: int) -> Iterator[tuple[float, float]]:
    """The error and the margin, each as a share of the bill."""
    for _, month in costs.groupby(costs.index.to_period("M")):
        if len(month) == month.index[0].days_in_month and month.index[0] > costs.index[known_days]:
            for day in FORECAST_ON:
                past, ahead = costs[: month.index[day - 2]].to_numpy()[-known_days:], month.iloc[day - 1 :]
                rest, margin = projected(past, np.arange(len(past))[::-1], len(ahead))
                yield abs(rest - ahead.sum()) / month.sum(), margin / month.sum()


def main() -> None:
    print("| Home | Days to go by | The range held | Its median width | Median error | Worst |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, costs in daily_costs():
        for known_days in (USUAL_DAYS, 3):
            errors, margins = np.transpose(list(trials(costs, known_days)))
            held = f"{np.count_nonzero(errors <= margins)} of {len(errors)}"
            shares = f"±{np.median(margins):.0%} | {np.median(errors):.0%} | {errors.max():.0%}"
            print(f"| {name} | {known_days} | {held} | {shares} |")


if __name__ == "__main__":
    main()
