"""The demo's last words: `python -m hosts.summary STATS_FILE` says what ran where."""

import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

from hosts.stats import DeviceStats, did_work, list_ops, read_stats, why_not_whole


def summarise(devices: Sequence[DeviceStats]) -> str:
    lines = []
    for device in devices:
        lines.append(
            f"{device.name} (runs on: {device.runs_on}) ran {sum(device.ops.values()):,} ops "
            f"in {device.submissions:,} submissions"
        )
        lines += textwrap.wrap(
            list_ops(device.ops), 96, initial_indent="  ", subsequent_indent="  "
        )
    if reasons := why_not_whole(devices):
        lines.append(f"The model did not run whole: {'; '.join(reasons)}.")
    else:
        lines.append("The model ran whole: no op fell back or was refused.")
    return "\n".join(lines)


def main(stats_file: str) -> int:
    devices = read_stats(Path(stats_file))
    print(summarise(devices))
    return 0 if did_work(devices) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
