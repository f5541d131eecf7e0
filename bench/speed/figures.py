"""The arithmetic from the rounds' rates to ratios, spreads and shares of the peak."""

from collections.abc import Sequence
from dataclasses import dataclass

from speed.case import Case
from speed.peaks import Peak


@dataclass(frozen=True)
class Standing:
    """One contender's figures in one case."""

    contender: str
    rates: list[float]  # One a round.
    # Noise only ever slows a run, so the best is the nearest to the truth.
    best: float
    # How far the worst round fell below the best, as a fraction of the best.
    spread: float
    share_of_peak: float | None


@dataclass(frozen=True)
class Ratio:
    """How many times as fast the subject is as another contender."""

    against: str
    of_bests: float
    # Of the ratios within each round.
    lowest: float
    highest: float


@dataclass(frozen=True)
class Outcome:
    case: str
    unit: str
    peak: str | None  # None if npu-peak has no figure that suits the case on this machine.
    standings: list[Standing]  # The subject's is first.
    ratios: list[Ratio]
    shown_as_time: bool


def summarise(case: Case, rates: Sequence[list[float]], peaks: Sequence[Peak]) -> Outcome:
    """`rates` has a list for each contender, with a rate for each round."""
    suitable = (peak for peak in peaks if peak.name in case.demand.peaks)
    peak = max(suitable, key=lambda one: one.per_second, default=None)
    standings = [
        Standing(
            contender=contender.name,
            rates=own,
            best=max(own),
            spread=1 - min(own) / max(own),
            share_of_peak=max(own) * case.demand.amount / peak.per_second if peak else None,
        )
        for contender, own in zip(case.contenders, rates, strict=True)
    ]
    ratios = [_ratio(standings[0], other) for other in standings[1:]]
    peak_name = peak.name if peak else None
    return Outcome(case.name, f"{case.unit}/s", peak_name, standings, ratios, case.shown_as_time)


def _ratio(subject: Standing, other: Standing) -> Ratio:
    by_round = [ours / theirs for ours, theirs in zip(subject.rates, other.rates, strict=True)]
    return Ratio(other.contender, subject.best / other.best, min(by_round), max(by_round))
