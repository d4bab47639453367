"""A made-up home, for the demo, the tests and the benchmarks."""

from edged.simulation.home import Home

__all__ = ["Home"]
