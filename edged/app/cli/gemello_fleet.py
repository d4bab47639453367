"""The Gemello commands for a utility or an energy group."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np

from edged.app.cli.reading import decimal_option, progress
from edged.app.cli.tables import show_table
from edged.base.arrays import Floats
from edged.base.errors import InputError
from edged.gemello import evaluation
from edged.gemello.accuracy import standard_error
from edged.gemello.breakdown import Breakdown
from edged.gemello.evaluation import FleetScore
from edged.gemello.homes import any_known
from edged.gemello.matching import FEWEST_HOMES, METHODS, Matcher, Method
from edged.gemello.national import national_breakdown
from edged.io.fleets.reading import HomesFile
from edged.io.fleets.writing import refuse_to_overwrite, write_breakdowns, write_rows

MOST_CANDIDATES = 2_000_000
MOST_CHOSEN = 1000

_PATH = click.Path(path_type=Path)
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("homes", type=_PATH)
@click.option("--fleet", type=_PATH, help="Submetered homes. Without any, US national medians stand in.")
@click.option("--out", type=_FILE, required=True, help="The breakdown, as CSV.")
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default=METHODS[0],
    show_default=True,
    help="twins is best for one home, totals is unbiased for adding up, and paper is the published method.",
)
@decimal_option
def match(homes: Path, fleet: Path | None, out: Path, method: Method, decimal: str | None) -> None:
    """Estimate each appliance's monthly energy in HOMES.

    HOMES and the fleet are each a CSV table, a folder of exports or a JSON Lines file of exports.
    """
    refuse_to_overwrite(out, homes, fleet)
    if method == "paper" and not fleet:
        raise click.UsageError("--method paper needs a --fleet")
    asked, known = HomesFile(homes, decimal), HomesFile(fleet, decimal) if fleet else None
    flagged: Counter[str] = Counter()
    count = 0

    def counted(breakdowns: Iterable[Breakdown]) -> Iterator[Breakdown]:
        nonlocal count
        for breakdown in breakdowns:
            count += len(breakdown.ids)
            flagged.update({flag: int(on.sum()) for flag, on in breakdown.flags.items()})
            yield breakdown

    with progress("Matching", homes.stat().st_size) as bar:
        runs = asked.runs(bar.update)
        break_down = (
            Matcher(known.fleet(), method).match if known else partial(national_breakdown, means=method == "totals")
        )
        write_breakdowns(out, counted(map(break_down, runs)))
    _tell(asked, known)
    click.echo(f"Wrote {out}: {count:,} home{'s' * (count > 1)}")
    if flagged.pop("no_fleet", 0):
        click.echo(
            "There is no fleet, so heating and cooling (hvac) is each bill less the mildest months', "
            "and the rest are US national "
            f"{'means' if method == 'totals' else 'medians'} (EIA RECS 2015)."
        )
    if +flagged:
        click.echo("Flagged: " + ", ".join(f"{flag} {total:,}" for flag, total in (+flagged).items()))
        click.echo("The last column, flags, shows which homes' figures are less sure, and why.")


@click.command()
@click.argument("fleet", type=_PATH)
@click.option("--folds", type=click.IntRange(2), default=10, show_default=True, help="Groups left out in turn.")
@click.option("--leave-one-out", is_flag=True, help="A fold for each home, as in the paper.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for the figures and plots.")
@decimal_option
def evaluate(fleet: Path, folds: int, leave_one_out: bool, out: Path | None, decimal: str | None) -> None:
    """Measure a FLEET on its own homes, left out in turn."""
    refuse_to_overwrite(out / "scores.csv" if out and out.exists() else out, fleet)
    homes = (file := HomesFile(fleet, decimal)).fleet()
    _tell(file)
    if all(homes.cohort(name).sum() <= FEWEST_HOMES for name in homes.appliances_kwh):
        raise InputError(f"{fleet}: no appliance is known in more than {FEWEST_HOMES} homes, so none can be left out")
    folds = len(homes) if leave_one_out else min(folds, len(homes))
    methods: dict[str, evaluation.Predictor] = {method: evaluation.matching(method) for method in METHODS}
    no_ami = {f"{m} without AMI": evaluation.matching(m, use_ami=False) for m in METHODS if homes.ami and m != "totals"}
    baselines = {"fleet median": evaluation.fleet_median, "no fleet": evaluation.no_fleet, "oracle": evaluation.oracle}
    predictors = {**methods, **no_ami, **baselines}
    with progress("Evaluating", folds * len(predictors)) as bar:
        scores = {name: evaluation.cross_validate(homes, each, folds, bar.update) for name, each in predictors.items()}
    if not scores["twins"]:
        raise InputError(f"{fleet}: too few homes have an appliance in all of its months")
    sizes = {name: row for name, row in evaluation.by_fleet_size(homes, methods["twins"]).items() if row}
    _show_scores(scores)
    if sizes:
        counts = sorted({size for row in sizes.values() for size in row})
        rows = [[str(n), *(f"{row[n].mean():.1f}" if n in row else "" for row in sizes.values())] for n in counts]
        _show(["twins, by fleet size", *sizes], rows)
    if out:
        from edged.io.fleets.plots import plot_fleet_sizes, plot_scores

        out.mkdir(exist_ok=True)
        fields = list(FleetScore.__slots__)
        table = [[m, name, *(getattr(s, f) for f in fields)] for m, row in scores.items() for name, s in row.items()]
        write_rows(out / "scores.csv", [["method", "appliance", *fields], *table])
        plot_scores(
            out / "methods.png", {name: scores[name] for name in ("no fleet", "fleet median", "paper", "twins")}
        )
        plot_scores(out / "features.png", {name: scores[name] for name in (*no_ami, "paper", "twins", "oracle")})
        if sizes:
            plot_fleet_sizes(out / "fleet_size.png", sizes)


@click.command()
@click.argument("homes", type=_PATH)
@click.option("--count", "-n", type=click.IntRange(1, MOST_CHOSEN), default=7, show_default=True)
@click.option("--out", type=_FILE, help="Also write the chosen homes as CSV.")
@decimal_option
def select(homes: Path, count: int, out: Path | None, decimal: str | None) -> None:
    """Choose which HOMES to submeter, compared with chance."""
    refuse_to_overwrite(out, homes)
    candidates = (file := HomesFile(homes, decimal)).everything(MOST_CANDIDATES)
    candidates = candidates[any_known(candidates.bills_kwh)]
    _tell(file)
    if count > len(candidates):
        raise InputError(f"{homes}: cannot choose {count} of the {len(candidates)} homes that have a bill")
    from edged.gemello.selection import DRAWS, Comparison, Selection, trial  # scikit-learn takes a second to load

    selection = Selection(candidates, count)
    rows = [[home, str(n)] for home, n in zip(candidates.ids[selection.chosen], selection.stands_for(), strict=True)]
    _show(["home", "stands_for"], rows)
    if out:
        write_rows(out, [["home", "stands_for"], *rows])
    trials = {f"{name} accuracy": each for name, each in trial(candidates, count).items()}
    if trials:
        trials["mean accuracy"] = Comparison(*np.mean([(each.chosen, each.at_random) for each in trials.values()], 0))
    compared = {"distance to a chosen home": selection.distance(), **trials}
    _show(["", "chosen", "at random"], [[name, _mean(c.chosen), _mean(c.at_random)] for name, c in compared.items()])
    if trials:
        click.echo(
            f"Each accuracy is the mean of {DRAWS} choices of {count}, among homes where the appliance is known."
        )


def _show_scores(scores: Mapping[str, Mapping[str, FleetScore]]) -> None:
    appliances = list(scores["twins"])

    def cells(method: str, form: str) -> list[str]:
        return [method, *(form.format(scores[method][name]) if name in scores[method] else "" for name in appliances)]

    rows = [["homes", *(str(score.homes) for score in scores["twins"].values()), ""]]
    for method, row in scores.items():
        mean = f"{np.mean([row[name].accuracy for name in appliances]):.1f}" if set(appliances) <= set(row) else ""
        rows.append([*cells(method, "{0.accuracy:.1f} ± {0.standard_error:.1f}"), mean])
    _show(["accuracy, %", *appliances, "mean"], rows)
    _show(["estimated / true", *appliances], [cells(method, "{0.bias:.2f}") for method in scores])
    _show(
        ["truth within range", *appliances],
        [cells(method, "{0.in_range:.0%}") for method in ("twins", "paper", "no fleet")],
    )


def _mean(draws: Floats) -> str:
    return f"{draws.mean():.2f}" + (f" ± {standard_error(draws):.2f}" if len(draws) > 1 else "")


def _show(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    show_table(header, rows)
    click.echo()


def _tell(*files: HomesFile | None) -> None:
    for file in filter(None, files):
        for message in file.report.messages():
            click.echo(message, err=True)
