"""The benchmark's results, as text and as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from speed.figures import Outcome
from speed.peaks import Peak

_HEADINGS = ("case", "contender", "best", "spread", "share of peak", "ratio", "by round")
_KEY = """\
spread: how far the worst round fell below the best.
ratio: the first contender's best over this one's. by round: its lowest and highest in a round."""


@dataclass(frozen=True)
class Report:
    processor: str
    threads: int
    rounds: int
    # What each peer's name stands for, and the plugin's settings.
    notes: list[str]
    peaks: list[Peak]
    outcomes: list[Outcome]

    def as_json(self) -> str:
        return json.dumps({"version": 1, **asdict(self)}, indent=2) + "\n"

    def as_text(self) -> str:
        rows = [row for outcome in self.outcomes for row in _rows(outcome)]
        return "\n".join(
            [
                f"Measured on this CPU: {self.processor}. "
                f"Threads: {self.threads}. Interleaved rounds: {self.rounds}.",
                *(
                    f"peak {peak.name}: {peak.per_second / 1e9:.1f} G{peak.unit}/s ({peak.method})"
                    for peak in self.peaks
                ),
                *self.notes,
                "",
                *_align([_HEADINGS, *rows]),
                "",
                _KEY,
            ]
        )


def _rows(outcome: Outcome) -> Iterator[Sequence[str]]:
    for standing, ratio in zip(outcome.standings, [None, *outcome.ratios], strict=True):
        share = standing.share_of_peak
        yield (
            "" if ratio else outcome.case,
            standing.contender,
            f"{1e6 / standing.best:.4g} microseconds"
            if outcome.shown_as_time
            else f"{standing.best:.4g} {outcome.unit}",
            f"{standing.spread:.0%}",
            "unknown" if share is None else f"{share:.0%} of {outcome.peak}",
            f"{ratio.of_bests:.2f}x" if ratio else "",
            f"{ratio.lowest:.2f} to {ratio.highest:.2f}" if ratio else "",
        )


def _align(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
