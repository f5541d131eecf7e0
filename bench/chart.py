"""Draws what `bench/run --json` wrote: in each case, our speed over that of the fastest peer."""

import argparse
import json
import sys
from html import escape
from pathlib import Path
from typing import Any

_ROW, _TOP, _LEFT, _BARS, _RIGHT = 24, 52, 230, 380, 150


def draw(report: dict[str, Any]) -> str:
    ratios = {
        outcome["case"]: min(outcome["ratios"], key=lambda ratio: ratio["of_bests"])
        for outcome in report["outcomes"]
        if outcome["ratios"]
    }
    unit = _BARS / max(1.0, *(ratio["of_bests"] for ratio in ratios.values()))
    width, bottom = _LEFT + _BARS + _RIGHT, _TOP + _ROW * len(ratios)
    title = f"Times as fast as the fastest peer: {report['processor']}, {report['threads']} threads"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 30}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="26" font-size="15" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (case, ratio) in enumerate(ratios.items()):
        y, length = _TOP + _ROW * row, ratio["of_bests"] * unit
        parts += [
            f'<text x="{_LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(case)}</text>',
            f'<rect x="{_LEFT}" y="{y}" width="{length:.1f}" height="17" fill="#3b7dd8"/>',
            f'<text x="{_LEFT + max(length, unit) + 6:.1f}" y="{y + 13}">'
            f"{ratio['of_bests']:.2f}x {escape(ratio['against'])}</text>",
        ]
    parts += [
        f'<path d="M{_LEFT + unit:.1f} {_TOP - 6}V{bottom}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{_LEFT + unit:.1f}" y="{bottom + 16}" text-anchor="middle">the peer</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    options = parser.parse_args()
    try:
        chart = draw(json.loads(options.report.read_text(encoding="utf-8")))
        options.chart.write_text(chart, encoding="utf-8")
    except OSError as error:
        sys.exit(str(error))
    except (ValueError, KeyError, TypeError):
        sys.exit(f"{options.report} is not a report of bench/run with a peer in it")


if __name__ == "__main__":
    main()
