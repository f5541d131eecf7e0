"""What scripts/docs runs, once the release build is up to date."""

import argparse
import sys
from collections.abc import Sequence

from hosts.launch import HostError
from hosts.prepared import ROOT
from manual import links, man_page, ops, settings
from manual.pages import Generator, PageError, refresh

GENERATED: dict[str, Generator] = {
    "docs/ops.md": ops.page,
    "docs/settings.md": settings.page,
    "packaging/npuctl.1": man_page.page,
}


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m manual", description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args(arguments).check
    faults = []
    for name, generate in GENERATED.items():
        try:
            difference = refresh(ROOT / name, generate, write=not check)
        except (HostError, PageError, OSError) as error:
            faults.append(f"{name}: {error}")
            continue
        if difference and check:
            faults.append(f"{difference}{name} is out of date; run scripts/docs, and commit it")
        else:
            print(f"{name} {'was written anew' if difference else 'is current'}.")
    faults += links.broken(ROOT)
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
