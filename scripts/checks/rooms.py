"""Holds the include rules between the project's folders: `python -m checks.rooms CHECKOUT`.

A room is a folder with one job. docs/architecture.md gives the reasons for the rules.
"""

import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

# What each room may include besides itself. The first pattern that fits a path names its room.
MAY_INCLUDE = {
    "program": (),
    "kernels": ("program",),
    "runtime": ("program",),
    "targets/*/device": ("program", "kernels"),
    "targets/*": ("program", "kernels", "runtime", "{room}/device"),
    "frontends/ggml": ("program", "runtime"),
    "frontends/tflite": ("runtime", "targets/ethosu"),
    "cli": ("runtime",),
}

# Rooms that devices compile, with the only system headers that they may use.
FREESTANDING = {
    "program": ("stdint.h", "stddef.h"),
    "kernels": ("stdint.h", "stddef.h"),
    "targets/*/device": ("stdint.h", "stddef.h", "immintrin.h", "arm_neon.h", "simde/*"),
}

# Each target names its vector type and maths to the portable kernels through this macro.
COMPUTED_INCLUDE = ("kernels", "NPU_PLATFORM_HEADER")

# The one header in sim/CHIP through which targets/CHIP reaches its simulator.
SIMULATOR_HEADER = "simulator.h"

_SUFFIXES = {".h", ".hpp", ".inc", ".c", ".cc", ".cpp"}
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\\n])*")', re.DOTALL)
_INCLUDE = re.compile(r"\s*#\s*include(?:_next)?\b\s*(.*?)\s*$")


def room_of(path: str) -> tuple[str, str] | None:
    """The pattern and the folder of the room that holds a path written from src/."""
    folders = PurePosixPath(path).parts[:-1]
    for pattern in MAY_INCLUDE:
        room = "/".join(folders[: pattern.count("/") + 1])
        if fnmatchcase(room, pattern):
            return pattern, room
    return None


def includes_of(file: Path) -> Iterator[tuple[int, str]]:
    """Each line number with what follows #include there, quotes or brackets and all."""
    code = _COMMENT_OR_STRING.sub(
        lambda match: match[1] or "\n" * match[0].count("\n"), file.read_text(encoding="utf-8")
    )
    for number, line in enumerate(code.split("\n"), start=1):
        if match := _INCLUDE.match(line):
            yield number, match[1]


def _objection(pattern: str, room: str, operand: str) -> str | None:
    if not operand.startswith(('"', "<")):
        return None if (room, operand) == COMPUTED_INCLUDE else "a computed include hides its room"
    header = operand[1:-1]
    if ".." in PurePosixPath(header).parts:
        return "write the path from src/, without .."

    if header.startswith("sim/"):
        if pattern != "targets/*":
            return "only the host side of a target may include a simulator"
        public = f"sim/{PurePosixPath(room).name}/{SIMULATOR_HEADER}"
        return None if header == public else f"of sim/, {room} may include only {public}"
    if included := room_of(header):
        allowed = [room, *(other.format(room=room) for other in MAY_INCLUDE[pattern])]
        return None if included[1] in allowed else f"{room} may include only {', '.join(allowed)}"
    if operand.startswith('"'):
        return "it is in no room; write the path from src/, or use <> for a system header"
    if pattern in FREESTANDING and not any(fnmatchcase(header, h) for h in FREESTANDING[pattern]):
        return f"{room} is freestanding, and may use only {', '.join(FREESTANDING[pattern])}"
    return None


def _sources(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in _SUFFIXES)


def violations(checkout: Path) -> Iterator[str]:
    for file in _sources(checkout / "src"):
        name = file.relative_to(checkout)
        place = room_of(file.relative_to(checkout / "src").as_posix())
        if place is None:
            yield f"{name}: is in no room; the rooms are {', '.join(MAY_INCLUDE)}"
            continue
        for line, operand in includes_of(file):
            if objection := _objection(*place, operand):
                yield f"{name}:{line}: includes {operand}: {objection}"

    for file in _sources(checkout / "sim"):
        for line, operand in includes_of(file):
            header = operand[1:-1]
            if room_of(header) or "src" in PurePosixPath(header).parts:
                yield (
                    f"{file.relative_to(checkout)}:{line}: includes {operand}: "
                    "a simulator may include nothing in src/"
                )


def main(checkout: str) -> int:
    files = _sources(Path(checkout, "src"))
    found = list(violations(Path(checkout))) if files else [f"{checkout}/src has no C++"]
    print("\n".join(found) or f"The {len(files)} files of src/ keep to their rooms.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
