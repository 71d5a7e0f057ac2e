"""What a benchmark measures, and how it is shown."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import psutil


@dataclass
class Figure:
    name: str
    unit: str
    ours: float
    stock: float | None = None
    # How many times better than stock Ray is wanted; without a stock figure, the bound on ours.
    target: float | None = None
    higher_is_better: bool = False

    def cells(self) -> list[str]:
        ours = (
            f"{self.ours:,.4g} {self.unit}" if self.ours < 1e4 else f"{self.ours:,.0f} {self.unit}"
        )
        if self.stock is None:
            if self.target is None:
                return [self.name, "", ours, "", ""]
            met = self.ours >= self.target if self.higher_is_better else self.ours <= self.target
            target = f"at {'least' if self.higher_is_better else 'most'} {self.target:,g}"
            return [self.name, "", ours, "", target + ("" if met else ", missed")]
        better, worse = (
            (self.ours, self.stock) if self.higher_is_better else (self.stock, self.ours)
        )
        ratio = better / worse if worse else float("inf")
        target = "" if self.target is None else f"{self.target:g}x"
        missed = ", missed" if self.target is not None and ratio < self.target else ""
        stock = f"{self.stock:,.4g}" if self.stock < 1e4 else f"{self.stock:,.0f}"
        shown = f"{ratio:.2f}x" if ratio < 10 else f"{ratio:,.0f}x"
        return [self.name, f"{stock} {self.unit}", ours, shown, target + missed]


def print_figures(figures: Iterable[Figure]) -> None:
    print("| Measure | Stock Ray | rayscope | Ratio | Target |\n|---|---|---|---|---|")
    for figure in figures:
        print("| " + " | ".join(figure.cells()) + " |", flush=True)


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """By each process's CPU clock: /proc counts in steps of 10 ms, which is too coarse."""
    return sum(time.clock_gettime((~process.pid << 3) | 2) for process in processes)


def median_ms(action: Callable[[int], object], runs: int) -> float:
    """`action` gets the number of the run, so that it can vary its query."""
    times = []
    for run in range(runs):
        start = time.perf_counter()
        action(run)
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)
