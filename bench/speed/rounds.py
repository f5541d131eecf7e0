"""Runs the contenders in turn, so that a machine's slow spells fall on them alike."""

import sys
from collections.abc import Callable, Sequence

from speed.case import Case, measure
from speed.figures import Outcome, summarise
from speed.peaks import Peak, best_of_each


def run_rounds(
    cases: Sequence[Case], rounds: int, measure_peaks: Callable[[], list[Peak]]
) -> tuple[list[Peak], list[Outcome]]:
    peaks: list[Peak] = []
    rates: list[list[list[float]]] = [[[] for _ in case.contenders] for case in cases]
    for number in range(rounds):
        peaks = best_of_each([*peaks, *measure_peaks()])
        for case, case_rates in zip(cases, rates, strict=True):
            turns = list(zip(case.contenders, case_rates, strict=True))
            # They take turns to go first, and so to find the model out of the page cache.
            first = number % len(turns)
            for contender, own_rates in turns[first:] + turns[:first]:
                own_rates.append(measure(case, contender))
                print(
                    f"round {number + 1}/{rounds}: {case.name}, {contender.name}: "
                    f"{own_rates[-1]:.4g} {case.unit}/s",
                    file=sys.stderr,
                )
    return peaks, [summarise(*pair, peaks) for pair in zip(cases, rates, strict=True)]
