"""Plots like the paper's figures 3, 5 and 6."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from edged.base.arrays import Floats
from edged.base.files import replacing
from edged.gemello.accuracy import standard_error
from edged.gemello.evaluation import FleetScore


def plot_scores(path: Path, scores: Mapping[str, Mapping[str, FleetScore]]) -> None:
    """A group of bars an appliance, and a bar a method, with standard errors."""
    figure, axes = _figure()
    appliances, width = list(next(iter(scores.values()))), 0.8 / len(scores)
    for n, (method, by_appliance) in enumerate(scores.items()):
        bars = [(at, by_appliance[name]) for at, name in enumerate(appliances) if name in by_appliance]
        heights, errors = [score.accuracy for _, score in bars], [score.standard_error for _, score in bars]
        places = [at - 0.4 + (n + 0.5) * width for at, _ in bars]
        axes.bar(places, heights, width, yerr=errors, label=method, error_kw={"linewidth": 0.8})
    axes.set_xticks(range(len(appliances)), appliances)
    _save(figure, path)


def plot_fleet_sizes(path: Path, accuracies: Mapping[str, Mapping[int, Floats]]) -> None:
    figure, axes = _figure()
    for name, by_size in accuracies.items():
        draws = list(by_size.values())
        errors = list(map(standard_error, draws))
        axes.errorbar(list(by_size), [each.mean() for each in draws], errors, marker="o", label=name)
    sizes = sorted({size for by_size in accuracies.values() for size in by_size})
    axes.set(xscale="log", xlabel="Submetered homes", xticks=sizes, xticklabels=sizes)
    axes.xaxis.set_minor_locator(NullLocator())
    _save(figure, path)


def _figure() -> tuple[Figure, Axes]:
    figure = Figure((8, 3.6), layout="constrained")
    axes = figure.add_subplot(ylabel="Energy accuracy (%)", ylim=(0, 100), axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.9")
    return figure, axes


def _save(figure: Figure, path: Path) -> None:
    figure.legend(loc="outside upper center", ncols=6, frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=120)
