"""The command line: `python -m checks.devices SRC_FOLDER`."""

import sys
from pathlib import Path

from checks.devices.audit import audit
from checks.devices.chips import CHIPS


def main(source_folder: str) -> int:
    status = 0
    for chip in CHIPS:
        result = audit(chip, Path(source_folder))
        if result.deepest:
            print(f"{chip.name}: {result.stack} of {chip.stack_limit} bytes of stack")
        for name, size in result.deepest:
            print(f"  {size:5}  {name}")
        for problem in result.problems:
            print(f"{chip.name}: error: {problem}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
